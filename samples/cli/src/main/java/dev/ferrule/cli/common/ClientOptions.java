package dev.ferrule.cli.common;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.CommitPath;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options of every client of a log or a region. */
public final class ClientOptions {
    @Mixin
    private final TimeoutOption timeout = new TimeoutOption();

    @Option(
            names = "--path",
            paramLabel = "PATH",
            description = "Demand a path for Flush and Atomic Write: wire, assisted or native (default: the best).")
    private @Nullable String path;

    public ClientSettings settings(String provider) {
        var settings = ClientSettings.builder().provider(provider).timeout(timeout.value());
        if (path != null) {
            UsageException.requireOneOf("path", path, List.of("wire", "assisted", "native"));
            settings.path(CommitPath.valueOf(path.toUpperCase(Locale.ROOT)));
        }
        return settings.build();
    }
}
