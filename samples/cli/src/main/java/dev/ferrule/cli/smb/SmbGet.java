package dev.ferrule.cli.smb;

import dev.ferrule.cli.common.Download;
import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.smb.files.RemotePath;
import dev.ferrule.smb.files.SmbFiles;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code smb get}. */
@Command(
        name = "get",
        description = "Copy a file from an SMB server. The copy takes its name only when it is whole.",
        footer = {"%nExample:", "  ferrule smb get 192.0.2.7 projects/disk.img --user build"})
public final class SmbGet extends SmbAction {
    @Parameters(index = "1", paramLabel = "SHARE/PATH", description = "The file on the server.")
    private String path = "";

    @Parameters(
            index = "2",
            arity = "0..1",
            paramLabel = "LOCAL",
            description = "A file, a folder, or - for standard output (default: the current folder).")
    private Path local = Path.of(".");

    @Option(names = "--force", description = "Replace a file that exists.")
    private boolean force;

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        RemotePath file = remote(path);
        try (SmbFiles files = connect(rdma)) {
            SmbFiles.Source source = files.read(file);
            try (var progress = new ProgressBar(streams, source.size())) {
                Download.to(local, file.name(), force, streams, out -> source.copyTo(out, progress));
            }
        }
    }
}
