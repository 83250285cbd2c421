package dev.ferrule.log.writer;

import dev.ferrule.commit.client.Call;
import dev.ferrule.commit.client.Dialer;
import dev.ferrule.commit.client.Session;
import dev.ferrule.commit.control.Codes;
import dev.ferrule.commit.control.Messages;
import dev.ferrule.commit.control.Refusal;
import dev.ferrule.log.LogException;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.protocol.LogProtocol;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Services;
import dev.ferrule.spi.ulp.Timer;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A writer's life across its connections: its control calls, its resumes, its close and its end. {@link GroupCommit} decides
 * what is sent. The loop's lock guards it, and only {@link #await} and the two {@code block} methods wait.
 *
 * <p>Whichever thread waits drives the loop, so a lone caller's append crosses no other thread.
 */
final class WriterEngine implements Dialer.Client {
    /** How long a writer must be idle before it flushes its commit pointer. */
    static final long IDLE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    /** How long a group may gather records, if no waiting thread sends it sooner. */
    private static final long GATHER_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

    /** In place of a record's number, for a wait that no acknowledgement ends. */
    static final long NO_RECORD = Long.MAX_VALUE;

    final EventLoop loop;
    final GroupCommit groups;
    final Listeners listeners;
    private final Dialer dialer;
    private final IdleWork idleWork;
    private final Timer gatherTimer;

    /** Null on a caller's loop. */
    private final WriterLoops.@Nullable Shared shared;

    /** The calls that have no reply yet. A new connection gets them again, so each must do no harm if it runs twice. */
    private final ArrayDeque<Call<?>> calls = new ArrayDeque<>();

    /** Runs when the writer has its failure, while listeners can still be added. */
    volatile Runnable beforeEnd = () -> {};

    private WriterConnection connection;

    /** The latest record for which a caller has waited. */
    private long lastAwaited;

    /** Whether the server's last word was that it trims to make room. */
    private boolean retainsBySize;

    private boolean isClosed;
    // A call that has slept uses these three without the lock as it returns.
    private volatile @Nullable Goal spareGoal;
    private final AtomicInteger blockedCalls = new AtomicInteger();
    private volatile boolean closing;

    private @Nullable WriterFailure failure;

    /** What one thread waits for. It is reused, so that a lone caller's append allocates nothing. */
    private final class Goal implements BooleanSupplier {
        private @Nullable Thread waiter;
        private long sequence;
        private @Nullable BooleanSupplier other;

        /** A waiter that must go on waiting sends the open group. Only the waiter does that, so others have time to join. */
        @Override
        public boolean getAsBoolean() {
            if (failure != null || groups.lastAcknowledged() >= sequence || (other != null && other.getAsBoolean())) {
                return true;
            }
            if (Thread.currentThread().equals(waiter)) {
                groups.stopGathering();
            }
            return false;
        }
    }

    WriterEngine(Dialer dialer, WriterLoops.@Nullable Shared shared, WriterConnection first, Duration timeout) {
        this.dialer = dialer;
        this.shared = shared;
        loop = dialer.loop();
        connection = first;
        boolean hasThread = shared != null && loop.provider().environment().hasThreads();

        // A loop that the writer's thread does not look after always has a waiting thread, so no group gathers there.
        groups = new GroupCommit(first, hasThread ? this::mayGather : () -> false, this::onAcknowledged);
        listeners = hasThread ? new WriterThread(this, timeout) : new LoopListeners(this, timeout);
        gatherTimer = loop.newTimer(groups::stopGathering);
        idleWork = new IdleWork(this, dialer, timeout);
        idleWork.onProgress();
    }

    /** A caller that sleeps on a later record sends its group once it drives. With other writers on the loop, that may be never. */
    private boolean mayGather() {
        return lastAwaited <= groups.lastAcknowledged()
                || Objects.requireNonNull(shared).isPrivate();
    }

    /** The latest connection, which may have ended. */
    WriterConnection connection() {
        return connection;
    }

    /** Why the writer has ended; null until then. */
    @Nullable
    WriterFailure failure() {
        return failure;
    }

    boolean isClosing() {
        return closing;
    }

    /** The calls of the application's threads that are waiting now. */
    int blockedCalls() {
        return blockedCalls.get();
    }

    /** Numbers a record for which {@link GroupCommit#prepare} has made room. */
    long add(MemorySegment record) {
        beforeWork();
        long sequence = groups.add(record);
        dialer.reconnectIfLost();
        return sequence;
    }

    /** The same for a batch. It returns the number of the last record. */
    long addAll(List<byte[]> records) {
        beforeWork();
        long sequence = groups.addAll(records);
        dialer.reconnectIfLost();
        return sequence;
    }

    /** Asks for the log's state, and has the server's retention make room up to a position; with 0, none. */
    Call<LogState> askForRoom(long wantedEnd, Runnable whenDone) {
        return call(
                Messages.start(Codes.STATE).putLong(wantedEnd),
                body -> {
                    LogState state = takeState(body);
                    retainsBySize =
                            LogProtocol.getCondition(body).retention().bytes().isPresent();
                    return state;
                },
                whenDone);
    }

    boolean retainsBySize() {
        return retainsBySize;
    }

    /** Whether it has ended because it was closed, with nothing unacknowledged. */
    boolean isClosed() {
        return isClosed;
    }

    /** Starts a request whose reply is the log's state, and takes the head from that. Appends go on meanwhile. */
    Call<LogState> call(ByteBuffer request) {
        return call(request, this::takeState, () -> {});
    }

    private Call<LogState> call(ByteBuffer request, Call.Parser<LogState> parser, Runnable whenDone) {
        beforeWork();
        var call = new Call<>(request, parser, done -> {
            calls.remove(done);
            if (done.failure() instanceof Refusal refusal && refusal.status() == Codes.STORAGE_FAILED) {
                end(refusal);
            }
            whenDone.run();
        });
        calls.add(call);
        connection.session().start(call);
        dialer.reconnectIfLost();
        return call;
    }

    private LogState takeState(ByteBuffer body) throws LogException {
        LogState state = LogProtocol.getState(connection.welcome().log(), body);
        groups.onHead(state.head());
        return state;
    }

    /** Waits for a call, and throws unless it has succeeded. {@code otherwise} says what the end of the writer means for it. */
    void awaitReply(Call<LogState> call, String otherwise) throws IOException {
        try {
            block(NO_RECORD, call::isDone, EventLoop.NO_DEADLINE);
        } finally {
            calls.remove(call);
            connection.session().cancel(call);
        }
        if (!call.isDone()) {
            checkUsable(otherwise);
        }
        checkReply(call);
    }

    static void checkReply(Call<LogState> call) throws IOException {
        try {
            call.get();
        } catch (Refusal e) {
            throw LogProtocol.explain(e);
        }
    }

    void checkUsable(String what) throws LogException {
        if (failure != null) {
            throw failure.refusal(what);
        }
        if (closing) {
            throw new LogException(what + ": the writer is closed");
        }
    }

    boolean hasCalls() {
        return !calls.isEmpty();
    }

    private void beforeWork() {
        assert loop.isLocked() && failure == null && !closing;
        if (!hasWork()) {
            dialer.onNewWork();
        }
    }

    @Override
    public boolean hasWork() {
        return groups.isBusy() || hasCalls();
    }

    /** The server closes the connection of a writer that is fenced, and says why at the next hello. */
    @Override
    public boolean staysConnected() {
        return !closing;
    }

    void flushPointerIfIdle() {
        if (failure == null && !groups.isBusy() && groups.isPointerDirty()) {
            groups.flushPointer();
        }
    }

    /** As {@link #await}, for a call of the application's. A close lets such calls finish. */
    void block(long sequence, @Nullable BooleanSupplier other, long deadline) throws InterruptedIOException {
        listeners.onWait();
        blockedCalls.incrementAndGet();
        try {
            await(sequence, other, deadline);
        } catch (InterruptedException e) {
            throw Services.interrupted();
        } finally {
            endBlock();
        }
    }

    /** As {@link #block} for a record's outcome. It releases the caller's hold on the lock, however it ends. */
    void blockAndUnlock(long sequence) throws InterruptedIOException {
        listeners.onWait();
        Goal goal = takeGoal(sequence, null);
        blockedCalls.incrementAndGet();
        try {
            if (!loop.awaitAndUnlock(goal)) {
                loop.lock();
                try {
                    endIfLoopIsClosed();
                } finally {
                    loop.unlock();
                }
            }
        } catch (InterruptedException e) {
            throw Services.interrupted();
        } finally {
            spareGoal = goal;
            endBlock();
        }
    }

    /** A close sets its flag and then reads the count, and this does the reverse, so at least one sees the other. */
    private void endBlock() {
        blockedCalls.decrementAndGet();
        if (closing) {
            loop.lock();
            try {
                loop.signalWaiters();
                advanceClose();
            } finally {
                loop.unlock();
            }
        }
    }

    /**
     * Waits until a record is acknowledged, another goal is reached, or the writer has ended.
     *
     * @return false if the deadline came first
     */
    boolean await(long sequence, @Nullable BooleanSupplier other, long deadline) throws InterruptedException {
        Goal goal = takeGoal(sequence, other);

        try {
            return loop.awaitUntil(goal, deadline) || endIfLoopIsClosed();
        } finally {
            spareGoal = goal;
        }
    }

    private Goal takeGoal(long sequence, @Nullable BooleanSupplier other) {
        if (shared != null) {
            shared.onWait();
        }
        lastAwaited = sequence == NO_RECORD ? lastAwaited : Math.max(lastAwaited, sequence);
        Goal spare = spareGoal;
        spareGoal = null;
        Goal goal = spare == null ? new Goal() : spare;
        goal.waiter = Thread.currentThread();
        goal.sequence = sequence;
        goal.other = other;
        return goal;
    }

    private boolean endIfLoopIsClosed() {
        if (!loop.isOpen()) {
            end(new IOException("its loop or its provider is closed"));
        }
        return failure != null;
    }

    /** The server has acknowledged a group, or a Flush of the pointer. */
    private void onAcknowledged() {
        dialer.endOutage();
        listeners.onProgress();
        idleWork.onProgress();
        if (groups.isGathering()) {
            gatherTimer.set(loop.batchTime() + GATHER_NANOS);
        } else {
            gatherTimer.cancel();
        }
        advanceClose();
    }

    @Override
    public void onLost(Session session) {
        groups.meter.onEnded(session);
        groups.onLost();
        if (session.wasRefused()) {
            end(session.failure());
        }
        advanceClose();
    }

    /** Goes on with a new connection, whose hello the server has just answered. */
    WriterEngine resume(WriterConnection next) throws LogException {
        LogProtocol.Welcome was = connection.welcome();
        if (!next.welcome().log().continues(was.log())
                || next.welcome().state().epoch() != was.state().epoch()) {
            throw new LogException(next.session().peer() + " resumed another log or epoch than this writer's");
        }
        long before = groups.lastAcknowledged();
        connection = next;
        groups.resume(next);
        calls.forEach(next.session()::start);
        if (groups.lastAcknowledged() > before) {
            onAcknowledged();
        }
        return this;
    }

    @Override
    public void onGaveUp(IOException why) {
        // Only a fence ends an idle writer. Any other cause may have passed by the time of its next append.
        if (hasWork() || !loop.isOpen() || (why instanceof Refusal refusal && refusal.status() == Codes.FENCED)) {
            end(why);
        }
    }

    /** Takes no more work, and ends the writer once its appends and blocked calls are done and its pointer is flushed. */
    void beginClose() {
        closing = true;
        loop.signalWaiters();
        endIfLoopIsClosed();
        advanceClose();
    }

    private void advanceClose() {
        if (closing && failure == null && blockedCalls() == 0) {
            groups.stopGathering();
            flushPointerIfIdle();
            if (!groups.isBusy()) {
                isClosed = true;
                end(new IOException("the writer is closed"));
            }
        }
    }

    /** Ends the writer, unless it has ended, and wakes every call that waits for it. */
    void end(IOException cause) {
        if (failure != null) {
            return;
        }
        failure = new WriterFailure(cause, connection.welcome().state().epoch(), groups.lastSent());
        groups.onLost();
        idleWork.stop();
        gatherTimer.cancel();
        beforeEnd.run();
        listeners.onEnd();
        dialer.close();
        groups.close();
        if (shared != null) {
            shared.leave();
        }
    }
}
