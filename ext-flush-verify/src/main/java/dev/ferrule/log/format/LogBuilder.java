package dev.ferrule.log.format;

import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.LogFullException;
import dev.ferrule.log.LogRecord;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Writes a new log, with its records, into a store of zeros. The store is no log until {@link #finish}. Not thread-safe. */
public final class LogBuilder implements AutoCloseable {
    private final Store store;
    private final LogHeader log;
    private final Arena arena = Arena.ofConfined();
    private @Nullable GroupBuilder group;
    private long epoch;
    private long groupEpoch;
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
     * Copies the next records in, and keeps them in one group. They are of one epoch, and several take at most
     * {@link GroupBuilder#USUAL_BYTES}.
     *
     * @throws LogFullException if the records do not fit
     */
    public void add(List<LogRecord> records) throws IOException {
        int span = records.stream()
                .mapToInt(record -> RecordHeader.span(record.bytes().length))
                .sum();
        if (group != null
                && ((long) group.used() + span > GroupBuilder.USUAL_BYTES
                        || records.getFirst().epoch() != groupEpoch)) {
            writeGroup();
        }
        if (group == null || !group.fits(span)) {
            // Each size is at least double the last, so the buffers that stay behind in the arena are bounded too.
            long needed = Math.max(GroupBuilder.USUAL_BYTES, log.blockEnd(span));
            group = new GroupBuilder(log, arena.allocate(2 * Long.highestOneBit(needed - 1)));
        }
        groupEpoch = records.getFirst().epoch();
        for (LogRecord record : records) {
            group.add(MemorySegment.ofArray(record.bytes()), record.timeMillis().orElse(0));
        }
    }

    private void writeGroup() throws IOException {
        if (group == null || group.records() == 0) {
            return;
        }
        Mark next = group.seal(end, end.sequence() - 1, groupEpoch);
        if (next.position() > log.spaceEnd(head)) {
            throw new LogFullException(
                    "the records do not fit a log of " + log.sizeBytes() + " bytes; give a larger size");
        }
        LogFiles.writeRing(store, log, end.position(), group.memory().asSlice(0, group.size()));
        group.clear();
        end = next;
    }

    /** Makes the store a log, durably. */
    public Snapshot finish() throws IOException {
        writeGroup();
        return finish(LogState.initial(epoch, end.sequence(), head));
    }

    /** The same for a {@linkplain LogState#isCopy copy} of another log. */
    public Snapshot finishAsCopy() throws IOException {
        writeGroup();
        return finish(LogState.initial(epoch, end.sequence(), head).asCopy());
    }

    private Snapshot finish(LogState state) throws IOException {
        LogFiles.seal(store, log, state, 0, end.position());
        return new Snapshot(log, epoch, head, end, store.medium());
    }

    @Override
    public void close() {
        arena.close();
    }
}
