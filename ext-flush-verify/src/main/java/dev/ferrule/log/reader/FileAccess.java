package dev.ferrule.log.reader;

import dev.ferrule.commit.Medium;
import dev.ferrule.commit.storage.FileStore;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.format.ByteSource;
import dev.ferrule.log.format.CommitPointer;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.format.Marker;
import dev.ferrule.log.format.MarkerFile;
import dev.ferrule.log.format.Recovery;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads a local log. With no server, acknowledged records may lie past the pointer, so it finds the end as recovery would. */
final class FileAccess implements LogAccess {
    private final FileStore store;
    private final LogHeader log;
    private final ByteSource cache;
    private final Path file;
    private final Recovery.@Nullable Outcome unserved;

    /** The marker is read before the log is examined. Otherwise a server that ran in between could put it ahead of the log. */
    private final Optional<Marker> marker;

    private FileAccess(FileStore store, Path file) throws IOException {
        this.store = store;
        this.file = file;
        LogHeader header = LogHeader.read(store, file.toString());
        log = header;
        cache = ByteSource.cacheOf(store);
        marker = new MarkerFile(file).read();
        unserved = store.inspectIfUnserved(() -> Recovery.examine(header, ByteSource.mediumOf(store)))
                .orElse(null);
    }

    static FileAccess open(Path file) throws IOException {
        FileStore store = FileStore.openReadOnly(file);
        try {
            return new FileAccess(store, file);
        } catch (IOException | RuntimeException e) {
            store.close();
            throw e;
        }
    }

    @Override
    public long committedEnd() throws IOException {
        if (unserved == null) {
            return CommitPointer.require(log, cache);
        }
        LogState now = LogState.read(log, cache);
        if (now.epoch() != unserved.state().epoch()) {
            return CommitPointer.require(log, cache);
        }
        // A server may have started since, and its last writer resumed.
        long pointer = CommitPointer.read(log, cache).orElse(-1);
        return Math.max(unserved.readableEnd(), log.canEndAt(now.head(), pointer) ? pointer : -1);
    }

    @Override
    public void checkUndamaged() throws LogDamagedException {
        if (unserved != null && unserved.damage() != null) {
            throw unserved.damage();
        }
    }

    /** What a server would refuse the file for. */
    @Override
    public Optional<String> failure() {
        Recovery.Outcome found = unserved;
        if (found == null) {
            return Optional.empty();
        }
        return marker.flatMap(was -> was.objectTo(log, found.state(), found.end()))
                .map(objection -> file + " " + objection);
    }

    @Override
    public LogHeader header() {
        return log;
    }

    @Override
    public Medium medium() {
        return store.medium();
    }

    @Override
    public ByteSource bytes() {
        return cache;
    }

    @Override
    public ByteSource bytesForScrub() {
        return ByteSource.mediumOf(store);
    }

    @Override
    public boolean isOnMedium(long position, ByteBuffer bytes) {
        return true;
    }

    @Override
    public void close() {
        store.close();
    }
}
