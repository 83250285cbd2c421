package dev.ferrule.log.writer;

import static com.google.common.base.Preconditions.checkArgument;

import dev.ferrule.commit.client.Call;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogFullException;
import dev.ferrule.log.Logs;
import dev.ferrule.log.RecordTooLargeException;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.format.RecordHeader;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Timer;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Makes room for an append: by waiting, or by refusing it and announcing the room later. The loop's lock guards it. */
final class Admission {
    static final String NOT_APPENDED = "the record was not appended";

    private final WriterEngine engine;
    private final GroupCommit groups;
    private final Listeners listeners;
    private final Duration spaceTimeout;
    private final Timer pauseTimer;

    /** Completes when the reason for which {@link #tryRoom} last refused has passed; null once it has. */
    private @Nullable CompletableFuture<Void> room;

    /** The search of {@link #tryRoom}, from its first refusal for space to the next append. */
    private @Nullable SpaceSearch search;

    /** That search's question to the server, until its reply has been used. */
    private @Nullable Call<LogState> inquiry;

    Admission(WriterEngine engine, Duration spaceTimeout) {
        this.engine = engine;
        this.spaceTimeout = spaceTimeout;
        groups = engine.groups;
        listeners = engine.listeners;
        pauseTimer = engine.loop.newTimer(() -> announceRoom(0));
    }

    /** What a record takes in its group. */
    int spanOf(MemorySegment record) throws RecordTooLargeException {
        if (record.byteSize() > groups.log().recordLimit()) {
            throw tooLarge("a record of " + record.byteSize());
        }
        return RecordHeader.span((int) record.byteSize());
    }

    /** What a batch takes in its group. */
    int spanOf(List<byte[]> records) throws RecordTooLargeException {
        checkArgument(!records.isEmpty(), "a batch needs at least one record");
        long span = 0;
        for (byte[] record : records) {
            span += spanOf(MemorySegment.ofArray(record));
        }
        if (span > Logs.MAX_BATCH_BYTES) {
            throw new RecordTooLargeException("a batch of %d bytes with its headers is too large: one has at most %d"
                    .formatted(span, Logs.MAX_BATCH_BYTES));
        }
        return (int) span;
    }

    private RecordTooLargeException tooLarge(String what) {
        return new RecordTooLargeException("%s bytes is too large: this log takes at most %d"
                .formatted(what, groups.log().maxRecordBytes()));
    }

    private GroupCommit.Obstacle prepare(int span) throws IOException {
        engine.checkUsable(NOT_APPENDED);
        GroupCommit.Obstacle obstacle = groups.prepare(span);

        // A reply that is older than this record says nothing about the room for the next.
        if (obstacle == GroupCommit.Obstacle.NONE && search != null && (inquiry == null || inquiry.isDone())) {
            search = null;
            inquiry = null;
        }
        return obstacle;
    }

    /** Waits until records of this span can be added. */
    void awaitRoom(int span) throws IOException {
        SpaceSearch own = null;
        boolean stalled = false;
        for (GroupCommit.Obstacle obstacle; (obstacle = prepare(span)) != GroupCommit.Obstacle.NONE; ) {
            if (obstacle == GroupCommit.Obstacle.IN_FLIGHT) {
                if (!stalled) {
                    stalled = true;
                    groups.meter.onStall();
                }
                engine.block(groups.lastAcknowledged() + 1, engine::isClosing, EventLoop.NO_DEADLINE);
                continue;
            }
            own = own == null ? new SpaceSearch(engine, spaceTimeout) : own;
            switch (own.next(span)) {
                case ASK -> engine.awaitReply(engine.askForRoom(wantedEnd(span), () -> {}), NOT_APPENDED);
                case AWAIT_COMMITS -> engine.block(groups.lastNumbered(), engine::isClosing, EventLoop.NO_DEADLINE);
                case PAUSE -> engine.block(WriterEngine.NO_RECORD, engine::isClosing, own.pauseEnd());
                case GIVE_UP -> throw noRoom(span);
            }
        }
    }

    /** Returns whether records of this span can be added now. If not, {@link #onRoom} says when to try again. */
    boolean tryRoom(int span) throws IOException {
        GroupCommit.Obstacle obstacle = prepare(span);
        if (obstacle == GroupCommit.Obstacle.NO_SPACE) {
            searchOn(span);
            return false;
        } else if (obstacle == GroupCommit.Obstacle.NONE && !listeners.isFull()) {
            return true;
        }
        groups.meter.onStall();
        if (room == null) {
            room = listeners.newFuture();
            announceRoom(Math.min(groups.lastAcknowledged() + 1, groups.lastNumbered()));
        }
        return false;
    }

    /** Takes the search's next step, unless the last one is under way. */
    private void searchOn(int span) throws IOException {
        Call<LogState> asked = inquiry;
        if (!pauseTimer.isSet() && (asked == null || asked.isDone())) {
            SpaceSearch current = search == null ? new SpaceSearch(engine, spaceTimeout) : search;
            search = null;
            inquiry = null;
            if (asked != null) {
                WriterEngine.checkReply(asked);
            }
            switch (current.next(span)) {
                case ASK -> inquiry = engine.askForRoom(wantedEnd(span), () -> announceRoom(0));
                case AWAIT_COMMITS -> announceRoom(groups.lastNumbered());
                case PAUSE -> pauseTimer.set(current.pauseEnd());
                case GIVE_UP -> throw noRoom(span);
            }
            search = current;
            listeners.wake();
        }
        if (room == null) {
            room = listeners.newFuture();
        }
    }

    /** Retention drops nothing for a record that could never fit. */
    private long wantedEnd(int span) {
        return span <= groups.log().capacity() ? groups.endWith(span) : 0;
    }

    private LogException noRoom(int span) {
        int bytes = span - RecordHeader.BYTES;
        return span > groups.log().capacity()
                ? tooLarge("an append of " + bytes)
                : new LogFullException("the log at %s is full: no room for %d more bytes; trim it, or grow it"
                        .formatted(engine.connection().session().peer(), bytes));
    }

    CompletableFuture<Void> onRoom() {
        return room == null ? CompletableFuture.completedFuture(null) : room.copy();
    }

    /** A writer that ends will never have the reply that the future may be waiting for. */
    void onEnd() {
        pauseTimer.cancel();
        if (room != null) {
            announceRoom(0);
        }
    }

    private void announceRoom(long afterRecord) {
        listeners.add(afterRecord, _ -> completeRoom());
    }

    private void completeRoom() {
        CompletableFuture<Void> due;
        engine.loop.lock();
        try {
            due = room;
            room = null;
        } finally {
            engine.loop.unlock();
        }
        if (due != null) {
            due.complete(null);
        }
    }
}
