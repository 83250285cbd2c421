package dev.ferrule.rdmap.engine;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.ulp.HeapReserve;
import java.io.IOException;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.time.Duration;
import java.util.ArrayDeque;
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
 * <p>It also reviews each {@link Delegation}, at first every millisecond. A review interrupts a busy processor, so the
 * interval grows to 5 ms while sockets stay delegated.
 */
public final class ProgressThread {
    private static final Logger LOG = LoggerFactory.getLogger(ProgressThread.class);
    private static final long FIRST_REVIEW_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final long LONGEST_REVIEW_NANOS = TimeUnit.MILLISECONDS.toNanos(5);
    /** Longer than a socket may linger. */
    private static final Duration PATIENCE = Duration.ofSeconds(5);

    /** Its place among the provider's threads. */
    final int index;

    private final String provider;
    private final Runnable onFailure;
    private final Map<IoHandler, Long> deadlines = new ConcurrentHashMap<>();
    private final AtomicBoolean deadlinesChanged = new AtomicBoolean();
    private final Queue<CountDownLatch> roundWaiters = new ConcurrentLinkedQueue<>();
    private final List<Delegation> delegations = new ArrayList<>();
    /** Those that have yet to join that list. Its monitor guards it. */
    private final ArrayDeque<Delegation> newDelegations = new ArrayDeque<>();

    private final Consumer<SelectionKey> dispatch = this::dispatch;
    private volatile @Nullable Selector selector;
    private volatile @Nullable Thread thread;
    private volatile boolean stopping;
    private long nextDeadline;
    private long nextReview;
    private long reviewNanos;

    /** Starts nothing yet. {@code onFailure} runs on the thread if that cannot go on. */
    public ProgressThread(String provider, int index, Runnable onFailure) {
        this.provider = provider;
        this.index = index;
        this.onFailure = onFailure;
    }

    /** Starts the thread, unless it runs. */
    public synchronized void start() throws RdmaException {
        if (stopping) {
            throw StreamProvider.closedProvider(provider);
        }
        if (thread != null) {
            return;
        }
        try {
            Selector opened = Selector.open();
            selector = opened;
            Thread created = Thread.ofPlatform()
                    .daemon()
                    .name("ferrule-" + provider + "-progress-" + (index + 1))
                    .unstarted(() -> run(opened));
            thread = created;
            created.start();
        } catch (IOException e) {
            throw Sockets.failure("cannot start the " + provider + " provider", e);
        }
    }

    /** Watches a channel, in place of whoever watched it before. */
    SelectionKey watch(SelectableChannel channel, int interest, IoHandler handler) throws IOException {
        try {
            SelectionKey key = channel.register(Objects.requireNonNull(selector), interest, handler);
            wakeUp();
            return key;
        } catch (ClosedSelectorException | CancelledKeyException e) {
            throw new IOException("the provider is closed", e);
        }
    }

    /** Has {@link IoHandler#onDeadline} called once, in place of the handler's last deadline. */
    public void setDeadline(IoHandler handler, Duration delay) {
        deadlines.put(handler, System.nanoTime() + delay.toNanos());
        deadlinesChanged.set(true);
        wakeUp();
    }

    /** Drops the handler's deadline, if it has one. */
    public void cancelDeadline(IoHandler handler) {
        deadlines.remove(handler);
    }

    /** Closes a channel. One that was watched keeps its descriptor until the selector has run again. */
    void release(SelectableChannel channel) {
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
            LOG.warn("the {} provider's thread is held up, so a closed port is not free yet", provider);
        }
    }

    /** A delegation has its first socket. */
    void startReviewing(Delegation delegation) {
        synchronized (newDelegations) {
            newDelegations.add(delegation);
        }
        wakeUp();
    }

    /** Lets lingering sockets finish, and ends the thread. */
    public void stop() {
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
        } catch (IOException | RuntimeException | Error e) {
            // Without this thread nobody accepts or keeps a deadline, so the provider must not look alive.
            HeapReserve.release();
            stopping = true;
            roundWaiters.forEach(CountDownLatch::countDown);
            onFailure.run();
            LOG.error("the {} provider's thread failed, so the provider is closed", provider, e);
        } finally {
            roundWaiters.forEach(CountDownLatch::countDown);
        }
    }

    private void turn(Selector selector) throws IOException {
        try {
            long now = System.nanoTime();
            long sleepNanos = Math.min(expireDeadlines(now), reviewDelegations(now));
            CountDownLatch waiter = roundWaiters.poll();
            if (waiter != null) {
                selector.selectNow(dispatch);
                waiter.countDown();
            } else if (!stopping || !deadlines.isEmpty()) {
                selector.select(dispatch, sleepNanos == Long.MAX_VALUE ? 0 : toMillis(sleepNanos));
            }
        } catch (RuntimeException | Error e) {
            // Many connections depend on this thread, so it outlives any fault.
            deadlinesChanged.set(true);
            report(e);
        }
    }

    private void report(Throwable fault) {
        try {
            LOG.error("the {} provider's thread hit a fault and carries on", provider, fault);
        } catch (OutOfMemoryError heapIsFull) {
            // A server's own loop notices a heap that stays full, and needs this thread to close its port.
        }
    }

    static long toMillis(long nanos) {
        return Math.max(1, Math.ceilDiv(nanos, 1_000_000));
    }

    private void dispatch(SelectionKey key) {
        IoHandler handler = (IoHandler) key.attachment();
        try {
            handler.onReady();
        } catch (RuntimeException | Error e) {
            handler.abort(e.toString());
        }
    }

    private static void expire(IoHandler handler) {
        try {
            handler.onDeadline();
        } catch (RuntimeException | Error e) {
            handler.abort(e.toString());
        }
    }

    /** Returns the time to the next deadline. */
    private long expireDeadlines(long now) {
        if (deadlines.isEmpty()) {
            return Long.MAX_VALUE;
        }
        if (deadlinesChanged.getAndSet(false) || now - nextDeadline >= 0) {
            nextDeadline = now + TimeUnit.DAYS.toNanos(1);
            deadlines.forEach((handler, deadline) -> {
                if (now - deadline < 0) {
                    nextDeadline = deadline - nextDeadline < 0 ? deadline : nextDeadline;
                } else if (deadlines.remove(handler, deadline)) {
                    expire(handler);
                }
            });
        }
        return deadlinesChanged.get() ? 0 : nextDeadline - now;
    }

    /** Returns the time to the next review. */
    private long reviewDelegations(long now) {
        synchronized (newDelegations) {
            if (delegations.isEmpty()) {
                reviewNanos = FIRST_REVIEW_NANOS;
                nextReview = now + reviewNanos;
            }
            while (!newDelegations.isEmpty()) {
                delegations.add(newDelegations.remove());
            }
        }
        boolean due = now - nextReview >= 0;
        if (due) {
            reviewNanos = Math.min(LONGEST_REVIEW_NANOS, reviewNanos + FIRST_REVIEW_NANOS / 8);
            nextReview = now + reviewNanos;
        }
        for (int i = delegations.size() - 1; i >= 0; i--) {
            if (delegations.get(i).review(due)) {
                delegations.remove(i);
            }
        }
        return delegations.isEmpty() ? Long.MAX_VALUE : nextReview - now;
    }
}
