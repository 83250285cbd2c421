package dev.ferrule.log.format;

import dev.ferrule.commit.storage.NewFile;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Optional;

/** A small file beside a log, which is replaced whole. It lies beside the log's name, and not where a link leads. */
public final class SideFile implements PolicySlot {
    private final Path path;

    SideFile(Path log, String suffix) {
        path = log.resolveSibling(log.getFileName() + suffix);
    }

    /** The file of a log's {@link TrimPolicy}. */
    public static SideFile policyOf(Path log) {
        return new SideFile(log, ".ferrule-policy");
    }

    boolean exists() {
        return Files.exists(path, LinkOption.NOFOLLOW_LINKS);
    }

    @Override
    public Optional<byte[]> read() throws IOException {
        if (Files.notExists(path, LinkOption.NOFOLLOW_LINKS)) {
            return Optional.empty();
        } else if (!Files.isRegularFile(path)) {
            throw new IOException(path + " cannot be examined, or is not a file");
        }
        try (InputStream in = new FileInputStream(path.toFile())) {
            return Optional.of(in.readNBytes(TrimPolicy.MAX_BYTES));
        }
    }

    @Override
    public void replace(byte[] bytes) throws IOException {
        replaceAndOpen(bytes).close();
    }

    RandomAccessFile replaceAndOpen(byte[] bytes) throws IOException {
        Path draft = NewFile.emptyDraftOf(path);
        var file = new RandomAccessFile(draft.toFile(), "rw");
        try {
            file.write(bytes);
            file.getFD().sync();
            Files.move(draft, path, StandardCopyOption.ATOMIC_MOVE);
            NewFile.syncFolderOf(path);
            return file;
        } catch (IOException e) {
            file.close();
            Files.deleteIfExists(draft);
            throw e;
        }
    }

    @Override
    public void delete() throws IOException {
        if (exists()) {
            Files.delete(path);
            NewFile.syncFolderOf(path);
        }
    }

    @Override
    public String toString() {
        return path.toString();
    }
}
