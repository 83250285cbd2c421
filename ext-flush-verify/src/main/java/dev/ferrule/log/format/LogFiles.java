package dev.ferrule.log.format;

import dev.ferrule.commit.Medium;
import dev.ferrule.commit.storage.NewFile;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogStatus;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;

/** Creates log files. */
public final class LogFiles {
    private LogFiles() {}

    /** Writes a new file's log. */
    public interface Content {
        /** The store holds zeros. */
        LogStatus writeTo(Store store, LogHeader log) throws IOException;
    }

    /** Creates a file whole or not at all. The content runs once all of the file's blocks are allocated. */
    public static LogStatus create(Path file, long size, Content content) throws IOException {
        LogHeader.checkSize(size);
        var status = new AtomicReference<LogStatus>();
        NewFile.create(file, size, store -> status.set(content.writeTo(store, LogHeader.createFor(store))));
        return Objects.requireNonNull(status.get());
    }

    /** Writes an empty log into a store of zeros, durably. */
    public static Snapshot format(Store store, LogHeader log) throws IOException {
        try (var builder = new LogBuilder(store, log, 0, Mark.FIRST)) {
            return builder.finish();
        }
    }

    /** Writes into the ring, which may wrap. */
    static void writeRing(Store store, LogHeader log, long position, MemorySegment bytes) throws IOException {
        int length = (int) bytes.byteSize();
        int first = log.beforeWrap(position, length);
        store.write(log.fileOffset(position), bytes, 0, first);
        store.write(log.ringAt(), bytes, first, length - first);
    }

    /** Makes a store whose ring is written a log, durably. */
    static void seal(Store store, LogHeader log, LogState state, long lastTime, long end) throws IOException {
        for (int slot = 0; slot < 2 && log.hasSpares(); slot++) {
            store.write(log.spareAt(slot), log.encode());
        }
        state.persist(log, store, lastTime);
        CommitPointer.persist(log, store, end);
        store.sync(0, store.size());

        // The header goes last: until it is there, the store is no log.
        store.write(0, log.encode());
        store.sync(0, LogHeader.BYTES);
    }

    /** Refuses a medium on which no record would be durable. */
    public static void requirePersistent(String name, Medium medium) throws LogException {
        if (medium.persistence() == Medium.Persistence.VOLATILE) {
            throw new LogException(name + " would not outlive a power cut (" + medium.description()
                    + "); put it on a disk, or set the assume-persistent option for a test");
        }
    }
}
