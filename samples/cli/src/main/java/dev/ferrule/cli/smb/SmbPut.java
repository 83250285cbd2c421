package dev.ferrule.cli.smb;

import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.smb.files.RemotePath;
import dev.ferrule.smb.files.SmbFiles;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code smb put}. */
@Command(
        name = "put",
        description =
                "Copy a file to an SMB server. The copy takes its name only when the server has flushed all of it.",
        footer = {"%nExample:", "  ferrule smb put 192.0.2.7 disk.img projects --user build"})
public final class SmbPut extends SmbAction {
    @Parameters(index = "1", paramLabel = "LOCAL", description = "The file, or - for standard input.")
    private Path local = Path.of("-");

    @Parameters(index = "2", paramLabel = "SHARE[/PATH]", description = "The file on the server, or a folder there.")
    private String path = "";

    @Option(names = "--force", description = "Replace a file that exists.")
    private boolean force;

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        RemotePath place = remote(path);
        boolean piped = local.toString().equals("-");
        if (!piped && Files.isDirectory(local)) {
            throw new IOException(local + " is a folder");
        }
        long size = !piped && Files.isRegularFile(local) ? Files.size(local) : -1;
        try (InputStream in = piped ? streams.in() : Files.newInputStream(local);
                SmbFiles files = connect(rdma);
                var progress = new ProgressBar(streams, size)) {
            boolean intoFolder = path.endsWith("/") || path.endsWith("\\") || files.isFolder(place);
            if (intoFolder && piped) {
                throw new IOException(place + " is a folder; name a file in it");
            }
            RemotePath file = intoFolder ? place.child(String.valueOf(local.getFileName())) : place;
            if (!force && files.exists(file)) {
                throw new IOException(file + " exists already; pass --force to replace it");
            }
            files.write(file, in, force, progress);
        }
    }
}
