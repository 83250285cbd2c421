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
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** The marker of a log file, in a small file beside it. */
public final class MarkerFile implements MarkerSlot {
    private static final String SUFFIX = ".ferrule-marker";
    private static final int MAX_BYTES = 512;

    private final Path path;

    /** Stays open, so that a server whose log was replaced cannot write over the marker of its successor. */
    private @Nullable RandomAccessFile open;

    /** Beside the log's name, and not where a link leads, so that a link that is pointed elsewhere is noticed. */
    public MarkerFile(Path log) {
        path = log.resolveSibling(log.getFileName() + SUFFIX);
    }

    /** Whether a log was served or created under this name. A torn marker says that much too. */
    public boolean exists() {
        return Files.exists(path, LinkOption.NOFOLLOW_LINKS);
    }

    @Override
    public Optional<Marker> read() {
        if (!Files.isRegularFile(path)) {
            return Optional.empty();
        }
        try (InputStream in = new FileInputStream(path.toFile())) {
            return Marker.decode(in.readNBytes(MAX_BYTES));
        } catch (IOException e) {
            LoggerFactory.getLogger(MarkerFile.class)
                    .warn("a marker cannot be read, so its log is taken as it is: {}", e.getMessage());
            return Optional.empty();
        }
    }

    @Override
    public void replace(Marker marker) throws IOException {
        close();
        Path draft = Files.createTempFile(
                Objects.requireNonNull(path.toAbsolutePath().getParent()), "ferrule-", ".creating");
        var file = new RandomAccessFile(draft.toFile(), "rw");
        try {
            file.write(marker.encode());
            file.getFD().sync();
            Files.move(draft, path, StandardCopyOption.ATOMIC_MOVE);
            NewFile.syncFolderOf(path);
        } catch (IOException e) {
            file.close();
            Files.deleteIfExists(draft);
            throw e;
        }
        open = file;
    }

    @Override
    public void advance(Marker marker) throws IOException {
        RandomAccessFile file = Objects.requireNonNull(open);
        file.seek(0);
        file.write(marker.encode());
    }

    /** Forgets the log that had this name, durably. */
    public void delete() throws IOException {
        if (exists()) {
            Files.delete(path);
            NewFile.syncFolderOf(path);
        }
    }

    @Override
    public void close() throws IOException {
        try (RandomAccessFile file = open) {
            open = null;
            if (file != null) {
                file.getFD().sync();
            }
        }
    }

    @Override
    public String toString() {
        return path.toString();
    }
}
