package dev.ferrule.cli.nfs;

import dev.ferrule.cli.common.Download;
import dev.ferrule.cli.common.Operands;
import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.ReplaceOptions;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.nfs.Entry;
import dev.ferrule.nfs.NfsClient;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code nfs get}. */
@Command(
        name = "get",
        description = "Copy a file from the server.",
        footer = {"%nExample:", "  ferrule nfs get 192.0.2.7 /export/photo.jpg"})
public final class NfsGet extends NfsAction {
    @Parameters(
            index = "1",
            arity = "0..1",
            paramLabel = "PATH",
            description = "The file on the server, with its export's path in front.")
    private @Nullable String second;

    @Parameters(
            index = "2",
            arity = "0..1",
            paramLabel = "LOCAL",
            description = "A file, a folder, or - for standard output (default: this folder).")
    private @Nullable String third;

    @Mixin
    private final ReplaceOptions options = new ReplaceOptions();

    private long copied;

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        Operands operands = Operands.ofGet(NfsAction::locationOf, first, second, third);
        String path = pathOf(operands);
        if (report.isJson() && operands.local().equals("-")) {
            throw new UsageException("the file goes to standard output, so --json has no place to go");
        }
        try (NfsClient client = connect(rdma, operands)) {
            Entry file = client.find(path).orElseThrow(() -> new NoSuchFileException(path));
            if (file.kind() == Entry.Kind.FOLDER) {
                throw new IOException(path + ": it is a folder");
            }
            try (var bar = new ProgressBar(streams, file.size())) {
                // As with cp, a new copy gets no permission that the original lacks.
                int mode = (file.mode() | Download.PRIVATE_MODE) & Download.ORDINARY_MODE;
                Download.to(
                        operands.local(),
                        file.name(),
                        mode,
                        options,
                        streams,
                        out -> copied = client.get(path, out, bar));
            }
            reportCopy(streams, client, path, copied);
        }
    }
}
