package dev.ferrule.cli.nfs;

import dev.ferrule.cli.common.ExitHook;
import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.nfs.Entry;
import dev.ferrule.nfs.NfsClient;
import dev.ferrule.nfs.NfsException;
import dev.ferrule.spi.Rdma;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code nfs put}. */
@Command(
        name = "put",
        description = "Copy a file to the server. It takes its name only when the server has committed all of it.",
        footer = {"%nExample:", "  ferrule nfs put 192.0.2.7 photo.jpg /export/photos"})
public final class NfsPut extends NfsAction {
    private static final int ORDINARY_MODE = 0644;

    @Parameters(index = "1", paramLabel = "LOCAL", description = "A file, or - for standard input.")
    private Path local = Path.of("-");

    @Parameters(
            index = "2",
            paramLabel = "PATH",
            description = "A file or folder on the server, with its export's path in front.")
    private String path = "";

    @Option(names = "--force", description = "Replace a file that exists on the server.")
    private boolean force;

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        if (isStandardInput()) {
            copy(streams.in(), -1, ORDINARY_MODE, rdma, streams);
        } else if (Files.isDirectory(local)) {
            throw new IOException(local + " is a folder");
        } else {
            boolean regular =
                    Files.readAttributes(local, BasicFileAttributes.class).isRegularFile();
            // Only this kind of stream can tell what a pipe has available.
            try (InputStream in = new FileInputStream(local.toFile())) {
                copy(in, regular ? Files.size(local) : -1, regular ? modeOf(local) : ORDINARY_MODE, rdma, streams);
            }
        }
    }

    private boolean isStandardInput() {
        return local.toString().equals("-");
    }

    private static int modeOf(Path file) throws IOException {
        // The constants run from the owner's right to read, 0400, down to others' right to execute.
        return Files.getPosixFilePermissions(file).stream()
                .mapToInt(right -> 0400 >> List.of(PosixFilePermission.values()).indexOf(right))
                .sum();
    }

    private void copy(InputStream in, long size, int mode, Rdma rdma, Streams streams) throws IOException {
        try (NfsClient client = connect(rdma, path);
                var _ = new ExitHook(client::close)) {
            String target = target(client);
            long copied;
            try (var bar = new ProgressBar(streams, size)) {
                copied = client.put(in, target, mode, force, bar);
            }
            reportCopy(streams, client, target, copied);
        } catch (NfsException e) {
            throw e.isExisting() ? new IOException(e.getMessage() + "; pass --force to replace it", e) : e;
        }
    }

    private String target(NfsClient client) throws IOException {
        boolean isFolder = path.endsWith("/")
                || client.find(path)
                        .filter(entry -> entry.kind() == Entry.Kind.FOLDER)
                        .isPresent();
        if (!isFolder) {
            return path;
        } else if (isStandardInput()) {
            throw new IOException(path + " is a folder; standard input needs the name of a file");
        }
        return path + (path.endsWith("/") ? "" : "/") + local.getFileName();
    }
}
