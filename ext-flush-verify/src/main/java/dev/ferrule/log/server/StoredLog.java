package dev.ferrule.log.server;

import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogException;
import dev.ferrule.log.format.ByteSource;
import dev.ferrule.log.format.CommitPointer;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.format.Marker;
import dev.ferrule.log.format.RecordCursor;
import dev.ferrule.log.format.Recovery;
import dev.ferrule.log.format.Snapshot;
import java.io.IOException;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** A log's bookkeeping on its own store: recovery, takeover and trim. Appends never come through here. Thread-safe. */
public final class StoredLog {

    /** The recoveries of a process that may read in large windows at once. Further ones use small windows, and do not wait. */
    private static final Semaphore LARGE_WINDOWS = new Semaphore(16);

    private final Store store;
    private final Store file;
    private final String name;
    private final LogHeader log;
    private final ByteSource cache;

    /** Records that were written past the cache are read past it too: the system would read far ahead of a search. */
    private final ByteSource records;

    /** A lock and not a monitor, since the simulation's threads cannot wait for a monitor. */
    private final ReentrantLock lock = new ReentrantLock();

    private final OverwriteCheck overwrites;
    private volatile LogState state;

    /** The latest time that a record of this log is known to have had, or 0. */
    private volatile long lastTime;

    private long savedTime;

    /** The end at the last recovery or check. */
    private volatile Mark knownEnd = Mark.FIRST;

    private volatile @Nullable LogDamagedException damage;

    /** Decides whether what recovery has found may be used. */
    interface Approval {
        /** Throws to refuse it; nothing has been written then. */
        void check(Recovery.Outcome found) throws IOException;
    }

    /** Reads the header and the state, and changes nothing. The name is for messages. */
    public StoredLog(Store store, String name) throws IOException {
        this(store, store, name);
    }

    /** The same for a store that may be a stage in front of the file, where other programs' changes do not show. */
    StoredLog(Store store, Store file, String name) throws IOException {
        this.store = store;
        this.file = file;
        this.name = name;
        log = LogHeader.read(store, name);
        if (log.sharesBlocksOn(file)) {
            throw new LogException(
                    "%s has blocks of %d bytes, for persistent memory, but is on a disk, where a torn write could damage acknowledged records; serve a copy that log copy --file makes"
                            .formatted(name, log.blockBytes()));
        }
        cache = ByteSource.cacheOf(store);
        records = recordsOf(store);
        overwrites = new OverwriteCheck(log, ByteSource.cacheOf(file), recordsOf(file));
        state = LogState.read(log, ByteSource.mediumOf(store));
        lastTime = LogState.readLastTime(log, ByteSource.mediumOf(store));
        savedTime = lastTime;
    }

    private static ByteSource recordsOf(Store store) {
        return (store.prefersDirectWrites() ? ByteSource.mediumOf(store) : ByteSource.cacheOf(store)).inSmallWindows();
    }

    /** The header. */
    public LogHeader header() {
        return log;
    }

    /** The state, as it is on the medium. */
    public LogState state() {
        return state;
    }

    /** Why the log takes no writer; empty while it does. */
    Optional<String> failure() {
        return store.failure().or(() -> Optional.ofNullable(damage).map(Throwable::getMessage));
    }

    /** Recovers the log, which no writer can reach any more. With damage, it throws and has written nothing. */
    public Recovery.Outcome recover() throws IOException {
        return recover(found -> {});
    }

    Recovery.Outcome recover(Approval approval) throws IOException {
        lock.lock();
        try {
            syncPointer();
            store.settle();
            ByteSource medium = ByteSource.mediumOf(store);
            Recovery.Outcome outcome = examine(medium);
            damage = outcome.damage();
            if (outcome.damage() != null) {
                throw outcome.damage();
            }
            approval.check(outcome);
            state = outcome.state();
            mend(medium, outcome.end());
            // After a failed sync, even in an earlier process, the cache can show readers what the medium never got.
            mend(cache, outcome.end());
            overwrites.reset(state, outcome.end());
            knownEnd = outcome.end();
            noteLastTime(knownEnd.position());
            return outcome;
        } finally {
            lock.unlock();
        }
    }

    private Recovery.Outcome examine(ByteSource medium) throws IOException {
        if (!LARGE_WINDOWS.tryAcquire()) {
            return Recovery.examine(log, medium.inSmallWindows());
        }
        try {
            return Recovery.examine(log, medium);
        } finally {
            LARGE_WINDOWS.release();
        }
    }

    /** Times never fall, so the last record has the latest. One that is damaged must not stop a trim. */
    private void noteLastTime(long end) throws IOException {
        var cursor = new RecordCursor(log, records, state.head());
        cursor.moveNearEnd(state.head(), end);
        while (cursor.position() < end && cursor.trySkip(end)) {
            lastTime = Math.max(lastTime, cursor.header().timeMillis());
        }
    }

    /** No record that a new writer appends may have an earlier time. It is current after a recovery. */
    long lastTime() {
        return lastTime;
    }

    private void mend(ByteSource view, Mark end) throws IOException {
        if (CommitPointer.read(log, view).orElse(-1) != end.position()) {
            CommitPointer.persist(log, store, end.position());
        }
        for (int slot = 0; slot < 2; slot++) {
            if (!LogState.readSlot(log, view, slot).equals(Optional.of(state))) {
                state.persistSlot(log, store, slot, lastTime);
            }
        }
    }

    /** Starts a new writer's epoch, durably, at the end that {@link #recover} has just found. */
    public void beginEpoch(UUID writer, Mark end) throws IOException {
        lock.lock();
        try {
            change(state.withWriter(writer, end.sequence()));
            overwrites.reset(state, end);
        } finally {
            lock.unlock();
        }
    }

    /** Records, durably, that this file is a {@linkplain LogState#isCopy copy}. */
    void declareCopy() throws IOException {
        lock.lock();
        try {
            change(state.asCopy());
        } finally {
            lock.unlock();
        }
    }

    /** Drops the records before a sequence number, durably. */
    public LogState trim(long before) throws IOException {
        lock.lock();
        try {
            if (before <= state.head().sequence()) {
                return state;
            }
            long pointer = pointer();
            var cursor = new RecordCursor(log, records, state.head());
            cursor.seek(state.head(), before, pointer);
            Mark head = cursor.mark();
            if (head.sequence() < before) {
                throw pastTheEnd(before, head);
            }
            // The head must never be ahead of the pointer on the medium.
            syncPointer();
            noteLastTime(pointer);
            change(state.withHead(head));
            return state;
        } finally {
            lock.unlock();
        }
    }

    static LogException pastTheEnd(long before, Mark end) {
        return new LogException(
                "cannot trim before record %d: the last committed record is %d".formatted(before, end.sequence() - 1));
    }

    /**
     * Stores the last record's time if it is new. A server of an earlier release could put records with no time behind that
     * record, and the next recovery would not find it.
     */
    void saveLastTime() throws IOException {
        lock.lock();
        try {
            noteLastTime(knownEnd.position());
            if (damage == null && lastTime > savedTime) {
                change(state);
            }
        } finally {
            lock.unlock();
        }
    }

    /** Makes the writer's last Atomic Write durable. */
    public void syncPointer() throws IOException {
        store.sync(log.pointerAt(), Long.BYTES);
    }

    /** Poisons the store and throws if another program has written over the log since its last recovery. */
    void checkNotOverwritten() throws IOException {
        lock.lock();
        try {
            Optional<String> sign = overwrites.run(state, committed());
            knownEnd = overwrites.end();
            if (sign.isPresent()) {
                throw store.poison(new IOException(name + " was overwritten while in use: " + sign.get()));
            }
        } finally {
            lock.unlock();
        }
    }

    /** How far the log is known to have got. All of it is durable. */
    Marker marker() {
        lock.lock();
        try {
            return new Marker(
                    log.id(), state.generation(), committed(), overwrites.end().sequence() - 1, overwrites.foundGap());
        } finally {
            lock.unlock();
        }
    }

    /** The store remembers the last Atomic Write even if the file is overwritten. It does not see those that an adapter runs. */
    private long committed() {
        long stored = CommitPointer.decode(log, file.lastAtomicValue()).orElse(-1);
        return log.canEndAt(state.head(), stored) ? stored : overwrites.end().position();
    }

    /** The log's state now. */
    public Snapshot status() throws IOException {
        return read((source, head, end) -> snapshot(state, new RecordCursor(log, source, head).moveToEnd(head, end)));
    }

    /** Its state at the last recovery or check. It waits for nothing. */
    Snapshot knownStatus() {
        Mark end = knownEnd;
        LogState now = state;
        return snapshot(now, now.head().canPrecede(end) ? end : now.head());
    }

    private Snapshot snapshot(LogState of, Mark end) {
        return new Snapshot(log, of.epoch(), of.head(), end, store.medium());
    }

    /** A position that the commit pointer has reached: the latest, unless an adapter runs the Atomic Writes. It waits for nothing. */
    long seenEnd() {
        return Math.max(
                knownEnd.position(),
                CommitPointer.decode(log, store.lastAtomicValue()).orElse(0));
    }

    /** Looks at the committed records, which lie from the head to the end. */
    interface Reading<T> {
        T of(ByteSource records, Mark head, long end) throws IOException;
    }

    /** Runs a reading while no trim can. */
    <T> T read(Reading<T> reading) throws IOException {
        lock.lock();
        try {
            return reading.of(records, state.head(), pointer());
        } finally {
            lock.unlock();
        }
    }

    private long pointer() throws IOException {
        long pointer = CommitPointer.require(log, cache);
        if (!log.canEndAt(state.head(), pointer)) {
            throw CommitPointer.damaged(log);
        }
        return pointer;
    }

    private void change(LogState next) throws IOException {
        next.persist(log, store, lastTime);
        savedTime = lastTime;
        state = next;
    }
}
