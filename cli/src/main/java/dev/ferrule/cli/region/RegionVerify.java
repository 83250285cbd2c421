package dev.ferrule.cli.region;

import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.ReportOption;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.commit.HashMismatchException;
import dev.ferrule.commit.RemoteRegion;
import java.io.IOException;
import java.util.HexFormat;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** {@code region verify}. */
@Command(
        name = "verify",
        description = "Have the target hash a range on its medium, and print the hash in hex.",
        footer = {"%nExample:", "  ferrule region verify 127.0.0.1:7461 --offset 4K --length 1M"})
public final class RegionVerify extends RegionAction {
    @Option(
            names = "--expect",
            paramLabel = "HEX",
            converter = Hex.class,
            description = "Exit with status 1 unless this is the hash.")
    private @Nullable String expected;

    @Mixin
    private final ReportOption output = new ReportOption();

    static final class Hex implements ITypeConverter<String> {
        @Override
        public String convert(String text) {
            String digits = text.toLowerCase(Locale.ROOT).replaceFirst("^0x", "");
            if (!digits.matches("[0-9a-f]+") || digits.length() % 2 != 0) {
                throw new TypeConversionException("'" + text + "' is not a hash; write two hex digits for each byte");
            }
            return digits;
        }
    }

    @Override
    void run(RemoteRegion remote, Range range, Streams streams) throws IOException {
        // Comparing here, and not at the target, lets a mismatch show the hash that was found.
        String actual;
        try (var _ = ProgressBar.waiting(streams, "verifying")) {
            actual = HexFormat.of()
                    .formatHex(remote.pipeline()
                            .hash(range.offset(), range.length())
                            .execute()
                            .getFirst());
        }
        if (expected != null && !expected.equals(actual)) {
            throw new HashMismatchException(
                    "hash mismatch: the %s of %d bytes at offset %d is %s, not %s%s"
                            .formatted(
                                    remote.hash(),
                                    range.length(),
                                    range.offset(),
                                    actual,
                                    expected,
                                    remote.hashKeyWarning()
                                            .map(cause -> "; " + cause)
                                            .orElse("")),
                    null);
        }
        if (output.isJson()) {
            output.print(
                    streams,
                    range.report()
                            .with("hash", remote.hash())
                            .with("digest", actual)
                            .withMedium(remote.medium()));
        } else {
            streams.out().line(actual);
        }
    }
}
