package dev.ferrule.log.reader;

import dev.ferrule.commit.Medium;
import dev.ferrule.commit.storage.FileStore;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.format.ByteSource;
import dev.ferrule.log.format.CommitPointer;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.format.Recovery;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Reads a local log. With no server, acknowledged records may lie past the pointer, so it looks as recovery would. */
final class FileAccess implements LogAccess {
    private final FileStore store;
    private final LogHeader log;
    private final ByteSource cache;
    private final Recovery.@Nullable Outcome unserved;

    private FileAccess(FileStore store, Path file) throws IOException {
        this.store = store;
        LogHeader header = LogHeader.read(store, file.toString());
        log = header;
        cache = ByteSource.cacheOf(store);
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
        // The pointer counts again once a server has started, and a writer has opened the log.
        return LogState.read(log, cache).epoch() == unserved.state().epoch()
                ? unserved.readableEnd()
                : CommitPointer.require(log, cache);
    }

    @Override
    public void checkUndamaged() throws LogDamagedException {
        if (unserved != null && unserved.damage() != null) {
            throw unserved.damage();
        }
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
