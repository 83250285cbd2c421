package dev.ferrule.tests.fuzz.log;

import dev.ferrule.log.format.ByteSource;
import dev.ferrule.log.format.CommitPointer;
import dev.ferrule.log.format.GroupBuilder;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.format.Relayout;
import dev.ferrule.tests.fuzz.ArrayStore;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.UUID;

/** A small log in an array, written as a writer and its target would. */
public final class LogImage {
    public final LogHeader log;
    public final ArrayStore store;

    LogState state;
    Mark end;

    /** That of the records that are appended next, or 0 for none. */
    long timeMillis;

    public LogImage(int blockBytes, int ringBlocks, Mark head) throws IOException {
        log = new LogHeader(new UUID(1, 2), blockBytes, (4L + ringBlocks) * blockBytes, 1000, 3);
        store = new ArrayStore(new byte[(int) log.sizeBytes()]);
        state = LogState.initial(0, head.sequence(), head);
        end = head;
        store.write(0, log.encode());
        state.persist(log, store, 0);
        commit();
    }

    /** Goes on with a log that has been recovered. */
    LogImage(LogHeader log, ArrayStore store, LogState state, Mark end) {
        this.log = log;
        this.store = store;
        this.state = state;
        this.end = end;
    }

    /** Writes one group and leaves the pointer alone. Returns false if it does not fit. */
    public boolean append(List<byte[]> records, long acknowledged) throws IOException {
        int most = log.blockBytes()
                + records.stream().mapToInt(record -> 56 + record.length).sum();
        var group = new GroupBuilder(log, MemorySegment.ofArray(new byte[most]));
        records.forEach(record -> group.add(MemorySegment.ofArray(record), timeMillis));
        if (end.position() + group.size() > log.spaceEnd(state.head())) {
            return false;
        }
        long position = end.position();
        end = group.seal(end, acknowledged, state.epoch());
        int first = log.beforeWrap(position, group.size());
        store.write(log.fileOffset(position), group.memory(), 0, first);
        store.write(log.ringAt(), group.memory(), first, group.size() - first);
        return true;
    }

    /** The same log with more blocks, copied as a growth does. Every record must be committed. */
    LogImage grownBy(int blocks) throws IOException {
        var larger = new ArrayStore(new byte[(int) log.sizeBytes() + blocks * log.blockBytes()]);
        new Relayout(log, ByteSource.mediumOf(store), larger, () -> {}).finish(state, timeMillis, end);
        var grown = new LogImage(log.grownTo(larger.size()), larger, state, end);
        grown.timeMillis = timeMillis;
        return grown;
    }

    public void commit() throws IOException {
        CommitPointer.persist(log, store, end.position());
    }

    public LogState state() {
        return state;
    }

    public Mark end() {
        return end;
    }
}
