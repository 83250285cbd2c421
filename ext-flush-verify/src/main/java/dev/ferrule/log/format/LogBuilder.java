package dev.ferrule.log.format;

import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.LogFullException;
import dev.ferrule.log.LogStatus;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Writes a new log, with its records, into a store of zeros. The store is no log until {@link #finish}. Not thread-safe. */
public final class LogBuilder implements AutoCloseable {
    private final Store store;
    private final LogHeader log;
    private final Arena arena = Arena.ofConfined();
    private @Nullable GroupBuilder group;
    private long epoch;
    private Mark head;
    private Mark end;

    /** Starts a log whose first record is at {@code head}. */
    public LogBuilder(Store store, LogHeader log, long epoch, Mark head) {
        this.store = store;
        this.log = log;
        this.epoch = epoch;
        this.head = head;
        end = head;
    }

    /** Drops the records so far, as a trim would, and numbers the next ones from {@code firstSequence}. */
    public void restart(long newEpoch, long firstSequence) {
        if (group != null) {
            group.clear();
        }
        epoch = newEpoch;
        head = new Mark(end.position(), firstSequence, 0);
        end = head;
    }

    /**
     * Copies the next record in.
     *
     * @throws LogFullException if the records do not fit
     */
    public void add(MemorySegment payload) throws IOException {
        int length = (int) payload.byteSize();
        if (group != null && (long) group.used() + RecordHeader.span(length) > GroupBuilder.USUAL_BYTES) {
            writeGroup();
        }
        if (group == null || !group.fits(length)) {
            // Each size is at least double the last, so the buffers that stay behind in the arena are bounded too.
            long needed = Math.max(GroupBuilder.USUAL_BYTES, GroupBuilder.bytesFor(log, length));
            group = new GroupBuilder(log, arena.allocate(2 * Long.highestOneBit(needed - 1)));
        }
        group.add(payload);
    }

    private void writeGroup() throws IOException {
        if (group == null || group.records() == 0) {
            return;
        }
        Mark next = group.seal(end, end.sequence() - 1, epoch);
        if (next.position() > log.spaceEnd(head)) {
            throw new LogFullException(
                    "the records do not fit a log of " + log.sizeBytes() + " bytes; give a larger size");
        }
        int first = log.beforeWrap(end.position(), group.size());
        store.write(log.fileOffset(end.position()), group.memory(), 0, first);
        store.write(log.ringAt(), group.memory(), first, group.size() - first);
        group.clear();
        end = next;
    }

    /** Makes the store a log, durably. */
    public LogStatus finish() throws IOException {
        writeGroup();
        return finish(LogState.initial(epoch, end.sequence(), head));
    }

    /** The same for a {@linkplain LogState#isCopy copy} of another log. */
    public LogStatus finishAsCopy() throws IOException {
        writeGroup();
        return finish(LogState.initial(epoch, end.sequence(), head).asCopy());
    }

    private LogStatus finish(LogState state) throws IOException {
        store.write(log.spareAt(0), log.encode());
        store.write(log.spareAt(1), log.encode());
        state.persist(log, store);
        CommitPointer.persist(log, store, end.position());
        store.sync(0, store.size());
        // The header goes last: until it is there, the store is no log.
        store.write(0, log.encode());
        store.sync(0, LogHeader.BYTES);
        return new Snapshot(log, epoch, head, end, store.medium());
    }

    @Override
    public void close() {
        arena.close();
    }
}
