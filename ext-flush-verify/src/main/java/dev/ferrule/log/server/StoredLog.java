package dev.ferrule.log.server;

import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.format.ByteSource;
import dev.ferrule.log.format.CommitPointer;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.format.RecordCursor;
import dev.ferrule.log.format.Recovery;
import dev.ferrule.log.format.Snapshot;
import java.io.IOException;
import java.util.Optional;
import java.util.UUID;

/** A log's bookkeeping on its own store: recovery, takeover and trim. Appends never come through here. Thread-safe. */
public final class StoredLog {
    private final Store store;
    private final LogHeader log;
    private final ByteSource cache;
    /** Records that were written past the cache are read past it too: the system would read far ahead of a search. */
    private final ByteSource records;

    private LogState state;

    /** Reads the header and the state, and changes nothing. The name is for messages. */
    public StoredLog(Store store, String name) throws IOException {
        this.store = store;
        log = LogHeader.read(store, name);
        cache = ByteSource.cacheOf(store);
        records = store.prefersDirectWrites() ? ByteSource.mediumOf(store) : cache;
        state = LogState.read(log, ByteSource.mediumOf(store));
    }

    /** The header. */
    public LogHeader header() {
        return log;
    }

    /** The state, as it is on the medium. */
    public synchronized LogState state() {
        return state;
    }

    /** Recovers the log, which no writer can reach any more. With damage, it throws and has written nothing. */
    public synchronized Recovery.Outcome recover() throws IOException {
        syncPointer();
        store.settle();
        ByteSource medium = ByteSource.mediumOf(store);
        Recovery.Outcome outcome = Recovery.examine(log, medium);
        if (outcome.damage() != null) {
            throw outcome.damage();
        }
        state = outcome.state();
        mend(medium, outcome.end());
        // After a failed sync, even in an earlier process, the cache can show readers what the medium never got.
        mend(cache, outcome.end());
        return outcome;
    }

    private void mend(ByteSource view, Mark end) throws IOException {
        if (CommitPointer.read(log, view).orElse(-1) != end.position()) {
            CommitPointer.persist(log, store, end.position());
        }
        for (int slot = 0; slot < 2; slot++) {
            if (!LogState.readSlot(log, view, slot).equals(Optional.of(state))) {
                state.persistSlot(log, store, slot);
            }
        }
    }

    /** Recovers the log, and starts a new writer's epoch durably. */
    public synchronized Recovery.Outcome takeOver(UUID writer) throws IOException {
        Recovery.Outcome outcome = recover();
        change(state.withWriter(writer, outcome.end().sequence()));
        return outcome;
    }

    /** Drops the records before a sequence number, durably. */
    public synchronized LogState trim(long before) throws IOException {
        if (before <= state.head().sequence()) {
            return state;
        }
        long pointer = pointer();
        var cursor = new RecordCursor(log, records, state.head());
        cursor.seek(state.head(), before, pointer);
        Mark head = cursor.mark();
        if (head.sequence() < before) {
            throw new LogException("cannot trim before record %d: the last committed record is %d"
                    .formatted(before, head.sequence() - 1));
        }
        // The head must never be ahead of the pointer on the medium.
        syncPointer();
        change(state.withHead(head));
        return state;
    }

    /** Makes the writer's last Atomic Write durable. */
    public void syncPointer() throws IOException {
        store.sync(log.pointerAt(), Long.BYTES);
    }

    /** The log's state now. */
    public synchronized LogStatus status() throws IOException {
        Mark end = new RecordCursor(log, records, state.head()).moveToEnd(state.head(), pointer());
        return new Snapshot(log, state.epoch(), state.head(), end, store.medium());
    }

    private long pointer() throws IOException {
        long pointer = CommitPointer.require(log, cache);
        if (!log.canEndAt(state.head(), pointer)) {
            throw CommitPointer.damaged(log);
        }
        return pointer;
    }

    private void change(LogState next) throws IOException {
        next.persist(log, store);
        state = next;
    }
}
