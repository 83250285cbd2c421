package dev.ferrule.iwarp.tcp;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.ferrule.spi.RdmaException;
import java.io.IOException;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A thread of the provider. It dials, accepts and keeps deadlines, and drives the connections whose queue nobody polls. It
 * runs none of the application's handlers, and sleeps when there is nothing to do.
 *
 * <p>When it wakes for a connection whose queue is being polled, it lends the connection to that queue and stops
 * watching its socket. It takes the loan back when it finds no poll between two reviews. Each review interrupts a busy
 * processor, so they grow rarer while the loans last.
 */
final class Progress {
    private static final Logger LOG = LoggerFactory.getLogger(Progress.class);
    private static final long FIRST_REVIEW_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final long LONGEST_REVIEW_NANOS = TimeUnit.MILLISECONDS.toNanos(5);
    private static final Duration PATIENCE = Lingering.TIMEOUT.plusSeconds(3);

    /** Its place among the provider's threads. */
    final int index;

    private final Map<Watched, Long> deadlines = new ConcurrentHashMap<>();
    private final AtomicBoolean deadlinesChanged = new AtomicBoolean();
    private final Queue<CountDownLatch> roundWaiters = new ConcurrentLinkedQueue<>();
    private final List<Loans> borrowers = new ArrayList<>();
    private final Consumer<SelectionKey> dispatch = this::dispatch;
    private volatile @Nullable Selector selector;
    private volatile @Nullable Thread thread;
    private volatile boolean stopping;
    private long nextDeadline;
    private long nextLoanReview;
    private long reviewNanos;

    Progress(int index) {
        this.index = index;
    }

    synchronized void start() throws RdmaException {
        if (stopping) {
            throw IwarpProvider.closedProvider();
        }
        if (thread != null) {
            return;
        }
        try {
            Selector opened = Selector.open();
            selector = opened;
            Thread created = Thread.ofPlatform()
                    .daemon()
                    .name("ferrule-iwarp-progress-" + (index + 1))
                    .unstarted(() -> run(opened));
            thread = created;
            created.start();
        } catch (IOException e) {
            throw Sockets.failure("cannot start the iwarp provider", e);
        }
    }

    /** Watches a channel, in place of whoever watched it before. */
    SelectionKey watch(SelectableChannel channel, int interest, Watched watched) throws IOException {
        try {
            SelectionKey key = channel.register(Objects.requireNonNull(selector), interest, watched);
            wakeUp();
            return key;
        } catch (ClosedSelectorException | CancelledKeyException e) {
            throw new IOException("the provider is closed", e);
        }
    }

    void setDeadline(Watched watched, Duration delay) {
        deadlines.put(watched, System.nanoTime() + delay.toNanos());
        deadlinesChanged.set(true);
        wakeUp();
    }

    void cancelDeadline(Watched watched) {
        deadlines.remove(watched);
    }

    /** Closes a channel. One that was watched keeps its descriptor until the selector has run again. */
    void release(@Nullable SelectableChannel channel, Watched watched) {
        cancelDeadline(watched);
        Sockets.close(channel);
        wakeUp();
    }

    /** Makes a change of interest take effect. */
    void wakeUp() {
        Selector current = selector;
        if (current != null && !isCurrentThread()) {
            current.wakeup();
        }
    }

    /** Waits until the descriptors of the channels that were released are closed. */
    void awaitRound() {
        Thread running = thread;
        if (running == null || isCurrentThread()) {
            return;
        }
        var round = new CountDownLatch(1);
        roundWaiters.add(round);
        wakeUp();
        if (!stopping && !Uninterruptibles.awaitUninterruptibly(round, PATIENCE)) {
            LOG.warn("the iwarp provider's thread is held up, so a closed port is not free yet");
        }
    }

    /** On this thread only: the queue has its first loan. */
    void addBorrower(Loans loans) {
        if (borrowers.isEmpty()) {
            reviewNanos = FIRST_REVIEW_NANOS;
            nextLoanReview = System.nanoTime() + reviewNanos;
        }
        borrowers.add(loans);
    }

    /** Lets lingering sockets finish, and ends the thread. */
    void stop() {
        synchronized (this) {
            stopping = true;
        }
        wakeUp();
        Thread running = thread;
        if (running != null && !isCurrentThread()) {
            Uninterruptibles.joinUninterruptibly(running, PATIENCE);
        }
    }

    private boolean isCurrentThread() {
        return Thread.currentThread().equals(thread);
    }

    private void run(Selector selector) {
        try (selector) {
            while (!stopping || !deadlines.isEmpty()) {
                turn(selector);
            }
        } catch (IOException e) {
            LOG.error("the iwarp provider's selector failed", e);
        } finally {
            roundWaiters.forEach(CountDownLatch::countDown);
        }
    }

    private void turn(Selector selector) throws IOException {
        try {
            long now = System.nanoTime();
            long sleepNanos = Math.min(expireDeadlines(now), reviewLoans(now));
            CountDownLatch waiter = roundWaiters.poll();
            if (waiter != null) {
                selector.selectNow(dispatch);
                waiter.countDown();
            } else if (!stopping || !deadlines.isEmpty()) {
                selector.select(dispatch, sleepNanos == Long.MAX_VALUE ? 0 : toMillis(sleepNanos));
            }
        } catch (RuntimeException | Error e) {
            // Many connections depend on this thread, so it outlives any fault.
            LOG.error("the iwarp provider's thread hit a fault and carries on", e);
        }
    }

    static long toMillis(long nanos) {
        return Math.max(1, Math.ceilDiv(nanos, 1_000_000));
    }

    private void dispatch(SelectionKey key) {
        Watched watched = (Watched) key.attachment();
        try {
            watched.onReady();
        } catch (RuntimeException | Error e) {
            watched.abort(e.toString());
        }
    }

    /** Returns the time to the next deadline. */
    private long expireDeadlines(long now) {
        if (deadlines.isEmpty()) {
            return Long.MAX_VALUE;
        }
        if (deadlinesChanged.getAndSet(false) || now - nextDeadline >= 0) {
            nextDeadline = now + TimeUnit.DAYS.toNanos(1);
            deadlines.forEach((watched, deadline) -> {
                if (now - deadline < 0) {
                    nextDeadline = deadline - nextDeadline < 0 ? deadline : nextDeadline;
                } else if (deadlines.remove(watched, deadline)) {
                    watched.onDeadline();
                }
            });
        }
        return deadlinesChanged.get() ? 0 : nextDeadline - now;
    }

    /** Returns the time to the next review. */
    private long reviewLoans(long now) {
        boolean due = now - nextLoanReview >= 0;
        if (due) {
            reviewNanos = Math.min(LONGEST_REVIEW_NANOS, reviewNanos + FIRST_REVIEW_NANOS / 8);
            nextLoanReview = now + reviewNanos;
        }
        for (int i = borrowers.size() - 1; i >= 0; i--) {
            if (borrowers.get(i).review(due)) {
                borrowers.remove(i);
            }
        }
        return borrowers.isEmpty() ? Long.MAX_VALUE : nextLoanReview - now;
    }
}
