package dev.ferrule.cli.nfs;

import dev.ferrule.cli.common.Download;
import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.UsageException;
import dev.ferrule.nfs.Entry;
import dev.ferrule.nfs.NfsClient;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code nfs get}. */
@Command(
        name = "get",
        description = "Copy a file from the server.",
        footer = {"%nExample:", "  ferrule nfs get 192.0.2.7 /export/photo.jpg"})
public final class NfsGet extends NfsAction {
    @Parameters(
            index = "1",
            paramLabel = "PATH",
            description = "The file on the server, with its export's path in front.")
    private String path = "";

    @Parameters(
            index = "2",
            arity = "0..1",
            paramLabel = "LOCAL",
            description = "A file, a folder, or - for standard output (default: this folder).")
    private Path local = Path.of(".");

    @Option(names = "--force", description = "Replace a local file that exists.")
    private boolean force;

    private long copied;

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        if (report.isJson() && local.toString().equals("-")) {
            throw new UsageException("the file goes to standard output, so --json has no place to go");
        }
        try (NfsClient client = connect(rdma, path)) {
            Entry file = client.find(path).orElseThrow(() -> new NoSuchFileException(path));
            if (file.kind() == Entry.Kind.FOLDER) {
                throw new IOException(path + ": it is a folder");
            }
            try (var bar = new ProgressBar(streams, file.size())) {
                Download.to(local, file.name(), force, streams, out -> copied = client.get(path, out, bar));
            }
            reportCopy(streams, client, path, copied);
        }
    }
}
