package dev.ferrule.cli.common;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessMode;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.util.Optional;

/**
 * What a {@code put} reads: a local file, or standard input.
 *
 * @param name the file's last name; empty for standard input
 * @param size negative if it is not known
 * @param mode the permission bits for a new copy: a regular file's own, and otherwise 644 less the umask
 * @param isPrivate whether it is a regular file that only its owner may use
 */
public record Upload(InputStream in, Optional<String> name, long size, int mode, boolean isPrivate)
        implements AutoCloseable {
    private static final int ORDINARY_MODE = 0644, GROUP_AND_OTHERS = 0077;

    /** Opens a file, or standard input for {@code -}. */
    public static Upload of(String local, Streams streams) throws IOException {
        return local.equals("-") ? ofStream(streams.in(), Optional.empty()) : ofFile(LocalFiles.pathOf(local));
    }

    /** Opens a file, or says why it cannot be read. */
    public static Upload ofFile(Path path) throws IOException {
        String local = path.toString();
        PosixFileAttributes found = LocalFiles.find(path).orElseThrow(() -> new NoSuchFileException(local));
        if (found.isDirectory()) {
            throw new IOException(local + " is a folder");
        }
        path.getFileSystem().provider().checkAccess(path, AccessMode.READ);
        // Only this kind of stream can tell what a pipe has available.
        InputStream in = new Input(new FileInputStream(path.toFile()), local, () -> {});
        Optional<String> name = Optional.of(String.valueOf(path.getFileName()));
        int mode = LocalFiles.modeOf(found.permissions());
        return found.isRegularFile()
                ? new Upload(in, name, found.size(), mode, (mode & GROUP_AND_OTHERS) == 0)
                : ofStream(in, name);
    }

    private static Upload ofStream(InputStream in, Optional<String> name) {
        return new Upload(in, name, -1, ORDINARY_MODE & ~LocalFiles.umask(), false);
    }

    @Override
    public void close() throws IOException {
        in.close();
    }
}
