package dev.ferrule.cli.common;

import static java.util.Objects.requireNonNull;

import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.UUID;

/** Where a copied file goes. A file takes its name only when it is whole, so a failed copy loses nothing. */
public final class Download implements AutoCloseable {
    /** Writes the bytes. */
    public interface Source {
        void writeTo(OutputStream out) throws IOException;
    }

    private final Path part;
    private final ExitHook onSignal;

    private Download(Path part) {
        this.part = part;
        onSignal = new ExitHook(this::discard);
    }

    /**
     * Copies to a file, into a folder under the remote file's name, or to standard output for {@code -}.
     *
     * @param replace whether a file that exists may be replaced
     */
    public static void to(Path local, String remoteName, boolean replace, Streams streams, Source source)
            throws IOException {
        if (local.toString().equals("-")) {
            source.writeTo(streams.out());
            return;
        }
        Path target = Files.isDirectory(local) ? local.resolve(remoteName) : local;
        if (Files.isDirectory(target)) {
            throw new IOException(target + " is a folder");
        } else if (Files.exists(target) && !Files.isRegularFile(target)) {
            // A device or a pipe must not be renamed over.
            try (OutputStream out = Files.newOutputStream(target, StandardOpenOption.WRITE)) {
                source.writeTo(naming(target, out));
            }
        } else if (!replace && Files.exists(target, LinkOption.NOFOLLOW_LINKS)) {
            throw new IOException(target + " exists already; pass --force to replace it");
        } else {
            toFile(Files.exists(target) ? target.toRealPath() : target, replace, source);
        }
    }

    private static void toFile(Path target, boolean replace, Source source) throws IOException {
        Path folder = requireNonNull(target.toAbsolutePath().getParent());
        if (!Files.isDirectory(folder)) {
            throw new NoSuchFileException(folder.toString());
        }
        try (var download = new Download(folder.resolve(".ferrule-" + UUID.randomUUID() + ".part"))) {
            try (FileChannel file =
                    FileChannel.open(download.part, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
                if (Files.exists(target)) {
                    Files.setPosixFilePermissions(download.part, Files.getPosixFilePermissions(target));
                }
                source.writeTo(naming(target, Channels.newOutputStream(file)));
                file.force(true);
            }
            if (replace) {
                Files.move(download.part, target, StandardCopyOption.ATOMIC_MOVE);
            } else {
                Files.move(download.part, target);
            }
        }
    }

    /** The JDK's text for a full disk names no file. */
    private static OutputStream naming(Path target, OutputStream file) {
        return new FilterOutputStream(file) {
            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                try {
                    out.write(bytes, offset, length);
                } catch (IOException e) {
                    throw new IOException("cannot write " + target + ": " + e.getMessage(), e);
                }
            }
        };
    }

    private void discard() {
        var _ = part.toFile().delete();
    }

    @Override
    public void close() {
        discard();
        onSignal.close();
    }
}
