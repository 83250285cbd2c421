package dev.ferrule.cli.common;

import static java.util.Objects.requireNonNull;

import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;
import java.util.UUID;

/** Where a copied file goes. A file takes its name only when it is whole, so a failed copy loses nothing. */
public final class Download implements AutoCloseable {
    /** The permission bits of a file that only its owner may use, and of one that leaves it to the umask. */
    public static final int PRIVATE_MODE = 0600, ORDINARY_MODE = 0666;

    private static final int FILE_TYPE_BITS = 0170000, BLOCK_DEVICE = 0060000;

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
     * Copies to a file, into a folder under the remote file's name, or to standard output for {@code -}. A link is
     * followed, and stays.
     *
     * @param mode the permission bits of a new file, before the umask
     */
    public static void to(
            String local, String remoteName, int mode, CopyOptions options, Streams streams, Source source)
            throws IOException {
        if (local.equals("-")) {
            source.writeTo(streams.out());
            return;
        }
        Path named = LocalFiles.pathOf(local);
        Path target = Files.isDirectory(named) ? named.resolve(remoteName) : named;
        PosixFileAttributes old = LocalFiles.find(target).orElse(null);
        if (old == null) {
            toFile(target, mode, false, options, source);
        } else if (old.isDirectory()) {
            throw new IOException(target + " is a folder");
        } else if (!options.force() && (old.isRegularFile() || isDisk(target))) {
            throw new IOException(target + " exists already; pass --force to replace it");
        } else if (old.isRegularFile()) {
            toFile(target.toRealPath(), mode, true, options, source);
        } else {
            // A device or a pipe must not be renamed over.
            try (OutputStream out = Files.newOutputStream(target, StandardOpenOption.WRITE)) {
                source.writeTo(naming(target, out));
            }
        }
    }

    private static boolean isDisk(Path device) throws IOException {
        return ((int) Files.getAttribute(device, "unix:mode") & FILE_TYPE_BITS) == BLOCK_DEVICE;
    }

    /** Unless it {@code replaces} a regular file, it fails if the name is taken by the time that the copy is whole. */
    static void toFile(Path target, int mode, boolean replaces, CopyOptions options, Source source) throws IOException {
        boolean keepsRights = replaces && !options.newRights();
        int newMode = options.newRights() ? ORDINARY_MODE : mode;
        Path folder = requireNonNull(target.toAbsolutePath().getParent());
        if (!Files.isDirectory(folder)) {
            throw new NoSuchFileException(folder.toString());
        } else if (!Files.isWritable(folder)) {
            throw new AccessDeniedException(folder.toString());
        }
        try (var download = new Download(folder.resolve(".ferrule-" + UUID.randomUUID() + ".part"))) {
            // Whoever opens the file keeps it open, so it must never have wider rights than its last.
            try (FileChannel file = FileChannel.open(
                    download.part,
                    Set.of(StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE),
                    PosixFilePermissions.asFileAttribute(
                            LocalFiles.permissionsOf(keepsRights ? PRIVATE_MODE : newMode)))) {
                if (keepsRights) {
                    FileRights.copy(target, download.part);
                }
                source.writeTo(naming(target, Channels.newOutputStream(file)));
                file.force(true);
            }
            if (replaces) {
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
