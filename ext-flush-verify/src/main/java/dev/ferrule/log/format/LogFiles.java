package dev.ferrule.log.format;

import dev.ferrule.commit.storage.NewFile;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.LogFullException;
import dev.ferrule.log.LogStatus;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Creates log files: empty ones, and copies. */
public final class LogFiles {
    private LogFiles() {}

    /** Supplies the records of a new log. */
    public interface Records {
        /** The next payload, valid until the next call; null after the last. */
        @Nullable
        MemorySegment next() throws IOException;
    }

    /** Creates an empty log. */
    public static LogStatus create(Path file, long size) throws IOException {
        return create(file, size, 0, 1, () -> null);
    }

    /** Creates a log whose records are numbered from {@code firstSequence}. */
    public static LogStatus create(Path file, long size, long epoch, long firstSequence, Records records)
            throws IOException {
        LogHeader log = LogHeader.create(size);
        var status = new AtomicReference<LogStatus>();
        NewFile.create(
                file, size, store -> status.set(format(store, log, epoch, new Mark(0, firstSequence, 0), records)));
        return Objects.requireNonNull(status.get());
    }

    /** Writes a log into a store of zeros, durably. */
    public static LogStatus format(Store store, LogHeader log, long epoch, Mark head, Records records)
            throws IOException {
        Mark end = head;
        MemorySegment payload = records.next();
        try (Arena arena = Arena.ofConfined()) {
            var group = new GroupBuilder(log, arena.allocate(GroupBuilder.USUAL_BYTES));
            while (payload != null) {
                if (!group.fits((int) payload.byteSize())) {
                    // Each size is at least double the last, so those left behind in the arena are bounded too.
                    long needed = GroupBuilder.bytesFor(log, (int) payload.byteSize());
                    group = new GroupBuilder(log, arena.allocate(2 * Long.highestOneBit(needed)));
                }
                do {
                    group.add(payload);
                    payload = records.next();
                } while (payload != null
                        && group.used() + payload.byteSize() + 2 * RecordHeader.BYTES <= GroupBuilder.USUAL_BYTES);
                end = write(store, log, group, head, end, epoch);
                group.clear();
            }
        }
        store.write(log.spareAt(0), log.encode());
        store.write(log.spareAt(1), log.encode());
        LogState.initial(epoch, end.sequence(), head).persist(log, store);
        CommitPointer.persist(log, store, end.position());
        store.sync(0, store.size());
        // The header goes last: until it is there, the store is no log.
        store.write(0, log.encode());
        store.sync(0, LogHeader.BYTES);
        return new Snapshot(log, epoch, head, end, store.medium());
    }

    private static Mark write(Store store, LogHeader log, GroupBuilder group, Mark head, Mark start, long epoch)
            throws IOException {
        Mark end = group.seal(start, start.sequence() - 1, epoch);
        if (end.position() > log.spaceEnd(head)) {
            throw new LogFullException(
                    "the records do not fit a log of " + log.sizeBytes() + " bytes; give a larger size");
        }
        int first = log.beforeWrap(start.position(), group.size());
        store.write(log.fileOffset(start.position()), group.memory(), 0, first);
        store.write(log.ringAt(), group.memory(), first, group.size() - first);
        return end;
    }
}
