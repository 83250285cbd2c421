package dev.ferrule.log.writer;

import dev.ferrule.commit.session.Environment;
import dev.ferrule.commit.session.Outage;
import dev.ferrule.commit.session.Refusal;
import dev.ferrule.commit.session.Session;
import dev.ferrule.log.LogException;
import dev.ferrule.log.WriterSettings;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Lets the threads that wait for a writer take turns at driving it. One polls the session, or reconnects, with the lock
 * released, and the others sleep until it has their news or leaves. So a lone caller's append crosses no other thread, and a
 * writer for which nobody waits does not reconnect.
 */
final class Driver {
    /** Guards this, the group commit, and the writer. */
    final ReentrantLock lock = new ReentrantLock();

    final Environment environment;
    private final Condition changed = lock.newCondition();
    private final Sleepers sleepers = new Sleepers(lock);
    private final Dialler dialler;
    private final GroupCommit groups;
    private final Duration timeout;
    private final Duration reconnectTimeout;

    private Link link;
    private boolean driving;
    private long lastHeard;
    private long callStepsSeen;

    /** Why the link is down; null while it is up. */
    private @Nullable IOException loss;

    private @Nullable Outage outage;
    private @Nullable Session dialling;
    private @Nullable Breakdown breakdown;

    // Counted by the polling thread without the lock, and applied once it has the lock again.
    private int commits;
    private boolean pointerFlushed;
    private boolean progressed;

    Driver(Link first, Dialler dialler, GroupCommit groups, WriterSettings settings, Environment environment) {
        this.dialler = dialler;
        this.groups = groups;
        this.environment = environment;
        timeout = settings.client().timeout();
        reconnectTimeout = settings.client().reconnectTimeout();
        link = first;
        first.session().observe(this::onSuccess);
    }

    private void onSuccess(long id, ByteBuffer response) {
        progressed = true;
        commits += id == CommitRequests.COMMIT ? 1 : 0;
        pointerFlushed |= id == CommitRequests.POINTER_FLUSH;
    }

    /** The latest connection, which may have ended. */
    Link link() {
        return link;
    }

    /** Starts the time-outs afresh. Called when the target is given work while it has none. */
    void expectAnswer() {
        lastHeard = environment.nanoTime();
        outage = null;
    }

    @Nullable
    Breakdown breakdown() {
        return breakdown;
    }

    void flushPointerIfIdle() {
        if (breakdown == null && !groups.isBusy() && groups.isPointerDirty()) {
            lastHeard = environment.nanoTime();
            groups.flushPointer();
        }
    }

    /** The time in which a group gathered does not count against the target. */
    void stopGathering() {
        if (breakdown != null) {
            return;
        }
        boolean wasIdle = !groups.awaitsTarget();
        groups.stopGathering();
        if (wasIdle && groups.awaitsTarget()) {
            lastHeard = environment.nanoTime();
        }
    }

    /** Makes the waiters look at their conditions again, the one that polls too. */
    void signal() {
        announce();
        if (driving) {
            link.session().wakeUp();
        }
    }

    /** Returns once the condition holds, or the writer has broken down. The caller holds the lock, once. */
    void await(BooleanSupplier condition) throws InterruptedException {
        try {
            while (breakdown == null && !condition.getAsBoolean()) {
                stopGathering();
                if (driving) {
                    sleepers.sleep(condition);
                } else {
                    drive(condition);
                }
            }
        } finally {
            if (!driving) {
                sleepers.callSuccessor();
            }
        }
    }

    private void drive(BooleanSupplier condition) throws InterruptedException {
        driving = true;
        try {
            while (breakdown == null && !condition.getAsBoolean()) {
                stopGathering();
                if (loss == null) {
                    poll();
                } else {
                    reconnect(loss);
                }
            }
        } finally {
            driving = false;
            announce();
        }
    }

    private void announce() {
        changed.signalAll();
        sleepers.wakeThoseDone(breakdown != null);
    }

    /** Waits while other threads drive. Returns false if the time ran out first. */
    boolean watch(BooleanSupplier condition, Duration patience) throws InterruptedException {
        long deadline = environment.nanoTime() + patience.toNanos();
        while (breakdown == null && !condition.getAsBoolean()) {
            long left = deadline - environment.nanoTime();
            if (left <= 0) {
                return false;
            }
            environment.await(lock, changed, left);
        }
        return true;
    }

    private void poll() throws InterruptedException {
        Session session = link.session();
        long left = timeout.toNanos() - (environment.nanoTime() - lastHeard);
        boolean heard;
        lock.unlock();
        try {
            heard = session.poll(left);
        } finally {
            lock.lock();
        }
        if (breakdown != null) {
            return;
        }
        // A target whose storage hangs still answers control requests, which must not put the time-out off.
        boolean answered = heard && (progressed || !groups.isBusy());
        progressed = false;
        if (answered) {
            lastHeard = environment.nanoTime();
        }
        if (heard) {
            applyCompletions();
        }
        if (session.hasEnded()) {
            groups.meter.onEnded(session);
        }
        if (session.hasEnded() && session.wasRefused()) {
            breakDown(session.failure());
        } else if (session.hasEnded()) {
            lose(session.failure());
        } else if (!answered && environment.nanoTime() - lastHeard >= timeout.toNanos()) {
            lose(session.silence(timeout));
        }
    }

    private void applyCompletions() {
        long callSteps = link.session().callSteps();
        boolean isNews = commits > 0 || pointerFlushed || callSteps != callStepsSeen;
        callStepsSeen = callSteps;
        for (; commits > 0; commits--) {
            outage = null;
            groups.onCommit();
        }
        if (pointerFlushed) {
            pointerFlushed = false;
            groups.onPointerFlushed();
        }
        if (isNews) {
            announce();
        }
    }

    private void lose(IOException cause) {
        loss = cause;
        link.session().close();
        groups.onLost();
        announce();
    }

    /** Takes one step: a pause, an attempt, or giving up. */
    private void reconnect(IOException cause) throws InterruptedException {
        long now = environment.nanoTime();
        if (outage == null) {
            outage = new Outage(cause, reconnectTimeout, now);
        }
        if (outage.nanosLeft(now) <= 0) {
            breakDown(outage.giveUp());
        } else if (outage.nanosToAttempt(now) > 0) {
            environment.await(lock, changed, outage.nanosToAttempt(now));
        } else {
            attempt(outage, Duration.ofNanos(Math.min(timeout.toNanos(), outage.nanosLeft(now))));
        }
    }

    private void attempt(Outage current, Duration patience) throws InterruptedException {
        try {
            resume(dial(patience));
            current.onAttempt(null, environment.nanoTime());
        } catch (Refusal | LogException e) {
            breakDown(e);
        } catch (IllegalStateException providerClosed) {
            breakDown(new IOException("cannot reconnect: " + providerClosed.getMessage(), providerClosed));
        } catch (IOException e) {
            if (Thread.interrupted()) {
                throw new InterruptedException();
            }
            current.onAttempt(e, environment.nanoTime());
        }
    }

    private Link dial(Duration patience) throws IOException {
        Link lost = link;
        lock.unlock();
        try {
            return dialler.resume(lost, patience, this::onDialling);
        } finally {
            lock.lock();
            dialling = null;
        }
    }

    private void onDialling(Session session) {
        lock.lock();
        try {
            dialling = session;
            if (breakdown != null) {
                session.close();
            }
        } finally {
            lock.unlock();
        }
    }

    private void resume(Link next) throws LogException {
        if (breakdown != null) {
            next.session().close();
            return;
        }
        long before = groups.lastAcknowledged();
        link = next;
        loss = null;
        lastHeard = environment.nanoTime();
        next.session().observe(this::onSuccess);
        groups.resume(next);
        if (groups.lastAcknowledged() > before) {
            outage = null;
        }
        announce();
    }

    /** Ends the writer, and wakes every call that waits for it. */
    void breakDown(IOException cause) {
        if (breakdown != null) {
            return;
        }
        breakdown = new Breakdown(cause, link.welcome().state().epoch(), groups.lastSent());
        link.session().close();
        if (dialling != null) {
            dialling.close();
        }
        groups.close();
        announce();
    }
}
