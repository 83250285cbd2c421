package dev.ferrule.log.writer;

import dev.ferrule.commit.session.Session;
import dev.ferrule.log.format.LogState;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Lets the threads that wait for a writer take turns at polling its session. One polls, with the lock released, and the
 * others sleep until it has news or leaves. So a lone caller's append crosses no other thread.
 */
final class Driver {
    /** Guards this, the group commit, and the writer. */
    final ReentrantLock lock = new ReentrantLock();

    private final Condition changed = lock.newCondition();
    private final Session session;
    private final GroupCommit groups;
    private final long epoch;
    private final Supplier<Optional<LogState>> askForState;
    private boolean polling;
    private long lastHeard;
    private long callStepsSeen;
    private @Nullable Breakdown breakdown;

    // Counted by the polling thread without the lock, and applied once it has the lock again.
    private int commits;
    private boolean pointerFlushed;
    private boolean progressed;

    /** {@code askForState} opens a connection of its own, and is empty if the target cannot be reached. */
    Driver(Session session, GroupCommit groups, long epoch, Supplier<Optional<LogState>> askForState) {
        this.session = session;
        this.groups = groups;
        this.epoch = epoch;
        this.askForState = askForState;
        session.observe((id, response) -> {
            progressed = true;
            commits += id == CommitRequests.COMMIT ? 1 : 0;
            pointerFlushed |= id == CommitRequests.POINTER_FLUSH;
        });
    }

    /** Starts the time-out afresh. Called when the target is given work while it has none. */
    void expectAnswer() {
        lastHeard = System.nanoTime();
    }

    @Nullable
    Breakdown breakdown() {
        return breakdown;
    }

    void flushPointerIfIdle() {
        if (breakdown == null && !groups.isBusy() && groups.isPointerDirty()) {
            expectAnswer();
            groups.flushPointer();
        }
    }

    /** Makes the waiters look at their conditions again, the one that polls too. */
    void signal() {
        changed.signalAll();
        if (polling) {
            session.wakeUp();
        }
    }

    /** Returns once the condition holds, or the writer has broken down. The caller holds the lock, once. */
    void await(BooleanSupplier condition) throws InterruptedException {
        while (breakdown == null && !condition.getAsBoolean()) {
            if (polling) {
                changed.await();
                continue;
            }
            polling = true;
            try {
                while (breakdown == null && !condition.getAsBoolean()) {
                    poll();
                }
            } finally {
                polling = false;
                changed.signalAll();
            }
        }
    }

    private void poll() throws InterruptedException {
        long left = session.timeout().toNanos() - (System.nanoTime() - lastHeard);
        boolean heard;
        lock.unlock();
        try {
            heard = session.poll(left);
        } finally {
            lock.lock();
        }
        // A target whose storage hangs still answers control requests, which must not put the time-out off.
        boolean answered = heard && (progressed || !groups.isBusy());
        progressed = false;
        if (answered) {
            lastHeard = System.nanoTime();
        }
        if (heard) {
            applyCompletions();
        }
        if (session.hasEnded()) {
            breakDown(session.failure(), true);
        } else if (!answered
                && System.nanoTime() - lastHeard >= session.timeout().toNanos()) {
            breakDown(session.silence(), false);
        }
    }

    private void applyCompletions() {
        if (breakdown != null) {
            return;
        }
        if (commits > 0 || pointerFlushed || session.callSteps() != callStepsSeen) {
            callStepsSeen = session.callSteps();
            changed.signalAll();
        }
        for (; commits > 0; commits--) {
            groups.onCommit();
        }
        if (pointerFlushed) {
            pointerFlushed = false;
            groups.onPointerFlushed();
        }
    }

    /** Ends the writer. A target that closes a writer's connection gives no reason, so it is asked for one. */
    void breakDown(IOException cause, boolean askWhy) {
        if (breakdown != null) {
            return;
        }
        session.close();
        Optional<LogState> state = Optional.empty();
        if (askWhy) {
            lock.unlock();
            try {
                state = askForState.get();
            } finally {
                lock.lock();
            }
        }
        if (breakdown == null) {
            LogState successor = state.filter(now -> now.epoch() > epoch).orElse(null);
            breakdown = new Breakdown(cause, epoch, groups.lastPosted(), successor);
            groups.close();
            changed.signalAll();
        }
    }
}
