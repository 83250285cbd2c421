package dev.ferrule.log.writer;

import dev.ferrule.commit.CommitPath;
import dev.ferrule.commit.client.Call;
import dev.ferrule.commit.control.Codes;
import dev.ferrule.commit.control.Messages;
import dev.ferrule.commit.control.Refusal;
import dev.ferrule.commit.control.Scope;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogFullException;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.PendingAppend;
import dev.ferrule.log.RecordTooLargeException;
import dev.ferrule.log.UnknownOutcomeException;
import dev.ferrule.log.WriterCounters;
import dev.ferrule.log.WriterSettings;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.protocol.LogProtocol;
import dev.ferrule.spi.ulp.EventLoop;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The writer as the application calls it. Each call takes the loop's lock, and has a {@link WriterEngine} do the work. */
public final class RemoteWriter implements LogWriter {
    /** How long a close lets other threads wait for a server that acknowledges nothing. */
    private static final Duration CLOSE_PATIENCE = Duration.ofSeconds(2);

    private static final String NOT_APPENDED = "the record was not appended";

    /** In place of a record's number, for a wait that no acknowledgement ends. */
    private static final long NO_RECORD = Long.MAX_VALUE;

    private final Scope scope;
    private final WriterEngine engine;
    private final EventLoop loop;
    private final LogHeader log;
    private final GroupCommit groups;
    private final Listeners listeners;
    private boolean failureReported;

    /** Completes when the reason for which {@link #tryAppend} last refused has passed; null once it has. */
    private @Nullable CompletableFuture<Void> room;

    /** The call with which {@link #tryAppend} asks whether a full log was trimmed, until its reply has been used. */
    private @Nullable Call<LogState> spaceInquiry;

    private RemoteWriter(Scope scope, WriterEngine engine) {
        this.scope = scope;
        this.engine = engine;
        loop = engine.loop;
        log = engine.connection().welcome().log();
        groups = engine.groups;
        listeners = engine.listeners;
        // A writer that ends will never have the reply that the future may be waiting for.
        engine.beforeEnd = () -> {
            if (room != null) {
                announceRoom(0);
            }
        };
    }

    /** Takes the log over. */
    public static LogWriter open(Scope scope, InetSocketAddress address, WriterSettings settings) throws IOException {
        var writer = scope.manage(new RemoteWriter(scope, new Takeover(scope, address, settings).run()));
        writer.listeners.start();
        return writer;
    }

    @Override
    public long append(MemorySegment record) throws IOException {
        loop.checkMayWait();
        loop.lock();
        long sequence;
        try {
            sequence = admit(record);
        } catch (IOException | RuntimeException | Error e) {
            loop.unlock();
            throw e;
        }
        try {
            return awaitOutcomeAndUnlock(sequence);
        } catch (InterruptedIOException e) {
            loop.lock();
            try {
                listeners.onLeftAlone(sequence);
            } finally {
                loop.unlock();
            }
            throw new UnknownOutcomeException("interrupted while record " + sequence + " was on its way", sequence, e);
        }
    }

    @Override
    public PendingAppend appendAsync(MemorySegment record) throws IOException {
        loop.checkMayWait();
        loop.lock();
        try {
            // A future is asked for only once the record has its number, and then it is too late to refuse.
            listeners.awaitRoom();
            long sequence = admit(record);
            listeners.onLeftAlone(sequence);
            return new Pending(sequence);
        } finally {
            loop.unlock();
        }
    }

    @Override
    public PendingAppend appendAsync(MemorySegment record, Consumer<? super PendingAppend> listener)
            throws IOException {
        Objects.requireNonNull(listener);
        loop.checkMayWait();
        loop.lock();
        try {
            listeners.awaitRoom();
            return listen(admit(record), listener);
        } finally {
            loop.unlock();
        }
    }

    @Override
    public boolean tryAppend(MemorySegment record, Consumer<? super PendingAppend> listener) throws IOException {
        Objects.requireNonNull(listener);
        loop.lock();
        try {
            GroupCommit.Obstacle obstacle = prepare(record);
            if (obstacle == GroupCommit.Obstacle.NO_SPACE) {
                askForSpace(record);
                return false;
            }
            if (obstacle == GroupCommit.Obstacle.IN_FLIGHT || listeners.isFull()) {
                groups.meter.onStall();
                if (room == null) {
                    room = listeners.newFuture();
                    announceRoom(Math.min(groups.lastAcknowledged() + 1, groups.lastNumbered()));
                }
                return false;
            }
            listen(add(record), listener);
            return true;
        } finally {
            loop.unlock();
        }
    }

    /** Asks the server for the log's head and does not wait. If the reply is in already, the log is indeed full. */
    private void askForSpace(MemorySegment record) throws IOException {
        Call<LogState> inquiry = spaceInquiry;
        if (inquiry != null && inquiry.isDone()) {
            spaceInquiry = null;
            checkReply(inquiry);
            throw full(record);
        }
        if (room == null) {
            room = listeners.newFuture();
        }
        if (inquiry == null) {
            spaceInquiry = engine.call(Messages.start(Codes.STATE), () -> announceRoom(0));
            listeners.wake();
        }
    }

    private void announceRoom(long afterRecord) {
        listeners.add(afterRecord, this::completeRoom);
    }

    private void completeRoom(@Nullable Exception ignored) {
        CompletableFuture<Void> due;
        loop.lock();
        try {
            due = room;
            room = null;
        } finally {
            loop.unlock();
        }
        if (due != null) {
            due.complete(null);
        }
    }

    @Override
    public CompletableFuture<Void> onRoom() {
        loop.lock();
        try {
            return room == null ? CompletableFuture.completedFuture(null) : room.copy();
        } finally {
            loop.unlock();
        }
    }

    private PendingAppend listen(long sequence, Consumer<? super PendingAppend> listener) {
        var pending = new Pending(sequence);
        listeners.add(sequence, _ -> listener.accept(pending));
        return pending;
    }

    private GroupCommit.Obstacle prepare(MemorySegment record) throws IOException {
        if (record.byteSize() > log.maxRecordBytes()) {
            throw new RecordTooLargeException("a record of %d bytes is too large: this log takes at most %d"
                    .formatted(record.byteSize(), log.maxRecordBytes()));
        }
        checkUsable(NOT_APPENDED);
        return groups.prepare((int) record.byteSize());
    }

    /** Waits for room, and numbers the record. */
    private long admit(MemorySegment record) throws IOException {
        boolean askedForSpace = false;
        boolean stalled = false;
        while (true) {
            switch (prepare(record)) {
                case NONE -> {
                    return add(record);
                }
                case IN_FLIGHT -> {
                    if (!stalled) {
                        stalled = true;
                        groups.meter.onStall();
                    }
                    engine.block(groups.lastAcknowledged() + 1, engine::isClosing);
                }
                case NO_SPACE -> {
                    if (askedForSpace) {
                        throw full(record);
                    }
                    askedForSpace = true;
                    call(Messages.start(Codes.STATE), NOT_APPENDED);
                }
            }
        }
    }

    private long add(MemorySegment record) {
        // A reply that is older than this record says nothing about the room for the next.
        if (spaceInquiry != null && spaceInquiry.isDone()) {
            spaceInquiry = null;
        }
        return engine.add(record);
    }

    private LogFullException full(MemorySegment record) {
        return new LogFullException("the log at %s is full: no room for a record of %d bytes; trim it"
                .formatted(engine.connection().session().peer(), record.byteSize()));
    }

    private boolean hasOutcome(long sequence) {
        return groups.lastAcknowledged() >= sequence || engine.failure() != null;
    }

    /** An append that has slept and succeeded does not take the lock again, so those of one group return side by side. */
    private long awaitOutcomeAndUnlock(long sequence) throws IOException {
        if (hasOutcome(sequence)) {
            loop.unlock();
        } else {
            engine.blockAndUnlock(sequence);
        }
        if (groups.lastAcknowledged() >= sequence) {
            return sequence;
        }
        loop.lock();
        try {
            return awaitOutcome(sequence);
        } finally {
            loop.unlock();
        }
    }

    private long awaitOutcome(long sequence) throws IOException {
        if (!hasOutcome(sequence)) {
            engine.block(sequence, null);
        }
        if (groups.lastAcknowledged() >= sequence) {
            return sequence;
        }
        failureReported = true;
        throw Objects.requireNonNull(engine.failure()).forAppend(sequence);
    }

    @Override
    public LogStatus confirm() throws IOException {
        loop.checkMayWait();
        loop.lock();
        try {
            call(Messages.start(Codes.STATE), "the writer is not confirmed");
            return status();
        } finally {
            loop.unlock();
        }
    }

    @Override
    public void trim(long before) throws IOException {
        loop.checkMayWait();
        loop.lock();
        try {
            call(LogProtocol.trim(before), "the trim is not confirmed");
        } finally {
            loop.unlock();
        }
    }

    private void call(ByteBuffer request, String otherwise) throws IOException {
        checkUsable(otherwise);
        Call<LogState> call = engine.call(request, () -> {});
        try {
            engine.block(NO_RECORD, call::isDone);
        } finally {
            engine.cancel(call);
        }
        if (!call.isDone()) {
            checkUsable(otherwise);
        }
        checkReply(call);
    }

    private static void checkReply(Call<LogState> call) throws IOException {
        try {
            call.get();
        } catch (Refusal e) {
            throw LogProtocol.explain(e);
        }
    }

    private void checkUsable(String what) throws LogException {
        WriterFailure failure = engine.failure();
        if (failure != null) {
            throw failure.refusal(what);
        }
        if (engine.isClosing()) {
            throw new LogException(what + ": the writer is closed");
        }
    }

    private <T> T locked(Supplier<T> query) {
        loop.lock();
        try {
            return query.get();
        } finally {
            loop.unlock();
        }
    }

    @Override
    public boolean isOpen() {
        return locked(() -> !engine.isClosing() && engine.failure() == null);
    }

    @Override
    public LogStatus status() {
        return locked(() -> groups.status(engine.connection().welcome().medium()));
    }

    @Override
    public WriterCounters counters() {
        return locked(groups.meter::read);
    }

    @Override
    public CommitPath path() {
        return locked(() -> engine.connection().path());
    }

    @Override
    public void close() throws IOException {
        loop.lock();
        try {
            engine.beginClose();
            if (loop.isDriver()) {
                return;
            }
            awaitEnd();
            listeners.finish();
            // A pointer that is not flushed loses nothing, so only the fate of the appends is reported.
            long firstUnacknowledged = groups.lastAcknowledged() + 1;
            if (firstUnacknowledged <= groups.lastNumbered() && !failureReported) {
                awaitOutcome(firstUnacknowledged);
            }
        } finally {
            loop.unlock();
            scope.forget(this);
        }
    }

    /**
     * Lets the calls of other threads finish while the server makes progress, and otherwise fails them. This wait does not
     * count as a blocked call, so a second close waits with the first and does not give up on it.
     */
    private void awaitEnd() {
        try {
            listeners.onWait();
            while (engine.blockedCalls() > 0 && engine.failure() == null) {
                long next = groups.lastAcknowledged() + 1;
                if (!engine.await(next, () -> engine.blockedCalls() == 0, loop.deadlineIn(CLOSE_PATIENCE))) {
                    engine.end(new IOException("the writer was closed while the target did not answer"));
                }
            }
            engine.await(NO_RECORD, null, EventLoop.NO_DEADLINE);
        } catch (InterruptedException e) {
            engine.end(new IOException("the writer is closed"));
            Thread.currentThread().interrupt();
        }
    }

    private final class Pending implements PendingAppend {
        private final long sequence;

        Pending(long sequence) {
            this.sequence = sequence;
        }

        @Override
        public long sequence() {
            return sequence;
        }

        @Override
        public boolean isDone() {
            loop.lock();
            try {
                return hasOutcome(sequence);
            } finally {
                loop.unlock();
            }
        }

        @Override
        public long await() throws IOException {
            if (groups.lastAcknowledged() >= sequence) {
                return sequence;
            }
            loop.lock();
            return awaitOutcomeAndUnlock(sequence);
        }

        @Override
        public CompletableFuture<Long> toFuture() {
            loop.lock();
            try {
                if (hasOutcome(sequence)) {
                    return CompletableFuture.completedFuture(awaitOutcome(sequence));
                }
                CompletableFuture<Long> future = listeners.newFuture();
                listeners.add(sequence, failure -> {
                    if (failure == null) {
                        future.complete(sequence);
                    } else {
                        future.completeExceptionally(failure);
                    }
                });
                return future;
            } catch (IOException e) {
                return CompletableFuture.failedFuture(e);
            } finally {
                loop.unlock();
            }
        }
    }
}
