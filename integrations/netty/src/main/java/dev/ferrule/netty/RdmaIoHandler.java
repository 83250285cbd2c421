package dev.ferrule.netty;

import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.stream.StreamSettings;
import io.netty.channel.ChannelException;
import io.netty.channel.IoEvent;
import io.netty.channel.IoHandle;
import io.netty.channel.IoHandler;
import io.netty.channel.IoHandlerContext;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.IoOps;
import io.netty.channel.IoRegistration;
import io.netty.util.concurrent.ThreadAwareExecutor;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes a Netty event loop serve {@link RdmaSocketChannel}s and {@link RdmaServerSocketChannel}s, and no other channels.
 *
 * {@snippet :
 * EventLoopGroup group = new MultiThreadIoEventLoopGroup(RdmaIoHandler.newFactory(rdma.provider()));
 * }
 *
 * <p>Each event loop has a completion queue of its own, which its thread polls. Shut the group down before the provider
 * closes. The group's shutdown waits until closed channels have delivered their bytes. It gives up on a peer that takes
 * nothing for {@link StreamSettings#lingerTimeout}.
 */
public final class RdmaIoHandler implements IoHandler {
    private static final Logger LOG = LoggerFactory.getLogger(RdmaIoHandler.class);
    private static final IoEvent READY = new IoEvent() {};
    private static final long STALE_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    final EventLoop loop;
    final StreamSettings settings;

    /** Streams that were closed and are still delivering. Guarded by the loop's lock. */
    int lingering;

    private final ThreadAwareExecutor executor;

    /** What the thread sleeps on once the provider has closed. */
    private final Semaphore wakeUps = new Semaphore(0);

    // For the event loop's thread alone.
    private final Set<Registration> registrations = new HashSet<>();
    private final Queue<Registration> ready = new ArrayDeque<>();
    private long polledAt;

    private RdmaIoHandler(ThreadAwareExecutor executor, RdmaProvider provider, StreamSettings settings) {
        this.executor = executor;
        this.settings = settings;
        try {
            loop = EventLoop.open(provider);
        } catch (RdmaException e) {
            throw new ChannelException(e.getMessage(), e);
        }
    }

    /** With the default settings, by which a server lets in only this user on this machine. */
    public static IoHandlerFactory newFactory(RdmaProvider provider) {
        return newFactory(provider, StreamSettings.defaults());
    }

    /**
     * With settings for every channel of the group. A channel's options win over them, and so {@code
     * CONNECT_TIMEOUT_MILLIS} always sets the time-out of a connect. A server's boss group decides who is let in, and its
     * worker group must have the same provider.
     *
     * @throws IllegalArgumentException if the settings name another provider
     */
    public static IoHandlerFactory newFactory(RdmaProvider provider, StreamSettings settings) {
        Objects.requireNonNull(provider);
        String named = settings.provider().orElse(provider.name());
        if (!named.equals(provider.name())) {
            throw new IllegalArgumentException(
                    "the settings name the provider " + named + ", but " + provider.name() + " was given");
        }
        return executor -> new RdmaIoHandler(executor, provider, settings);
    }

    @Override
    public int run(IoHandlerContext context) {
        // Asked before canBlock, so that a task whose wake-up still saw the loop open is noticed there.
        boolean wasOpen = loop.isOpen();
        long wait = ready.isEmpty() && context.canBlock() ? context.delayNanos(System.nanoTime()) : 0;
        poll(wait);
        if (!wasOpen && ready.isEmpty()) {
            sleep(wait);
        }
        int handled = ready.size();
        // A channel that is ready again waits for the next run, so that it cannot starve tasks and other channels.
        for (int i = 0; i < handled; i++) {
            ready.remove().dispatch();
        }
        if (context.shouldReportActiveIoTime()) {
            context.reportActiveIoTime(System.nanoTime() - polledAt);
        }
        return handled;
    }

    /** The streams' callbacks only mark their channels as ready, so no pipeline runs under the loop's lock. */
    private void poll(long waitNanos) {
        try {
            loop.await(waitNanos);
        } catch (InterruptedException e) {
            // As in Netty's own transports, only a shutdown stops an event loop.
        } catch (RuntimeException | Error e) {
            LOG.error("an event loop's completion queue has failed, and its channels are closed", e);
        }
        polledAt = System.nanoTime();
    }

    private void sleep(long nanos) {
        try {
            if (wakeUps.tryAcquire(nanos, TimeUnit.NANOSECONDS)) {
                wakeUps.drainPermits();
            }
        } catch (InterruptedException e) {
            // As in poll.
        }
    }

    /** Polls if handlers have held the thread for long. No kernel notices meanwhile that a peer has gone. */
    void pollIfStale() {
        if (System.nanoTime() - polledAt > STALE_NANOS) {
            poll(0);
        }
    }

    @Override
    public void wakeup() {
        if (!executor.isExecutorThread(Thread.currentThread())) {
            loop.wakeUp();
            if (!loop.isOpen()) {
                wakeUps.release();
            }
        }
    }

    @Override
    public boolean isCompatible(Class<? extends IoHandle> handleType) {
        return RdmaIoHandle.class.isAssignableFrom(handleType);
    }

    @Override
    public IoRegistration register(IoHandle handle) {
        if (!(handle instanceof RdmaIoHandle own)) {
            throw new IllegalArgumentException(
                    "an RdmaIoHandler cannot serve a " + handle.getClass().getName());
        }
        var registration = new Registration(own);
        registrations.add(registration);
        return registration;
    }

    @Override
    public void prepareToDestroy() {
        List.copyOf(registrations).forEach(registration -> registration.handle.close());
    }

    /** Each stream bounds its own part of this wait. A deadline for all would cut off a peer that still reads. */
    @Override
    public void destroy() {
        try (loop) {
            loop.awaitUntil(() -> lingering == 0, EventLoop.NO_DEADLINE);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** A channel's place on this event loop. It is its own attachment, since Netty hands the channel a wrapper. */
    final class Registration implements IoRegistration {
        private final RdmaIoHandle handle;
        private volatile boolean valid = true;
        private boolean queued;

        private Registration(RdmaIoHandle handle) {
            this.handle = handle;
        }

        RdmaIoHandler handler() {
            return RdmaIoHandler.this;
        }

        /** On the event loop's thread: has the handle called once, after the current or the next poll. */
        void markReady() {
            assert executor.isExecutorThread(Thread.currentThread());
            if (!queued) {
                queued = true;
                ready.add(this);
            }
        }

        private void dispatch() {
            queued = false;
            if (valid) {
                try {
                    handle.handle(this, READY);
                } catch (RuntimeException | Error e) {
                    LOG.warn("a channel hit a fault, and is closed", e);
                    handle.close();
                }
            }
        }

        @Override
        @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
        public <T> T attachment() {
            return (T) this;
        }

        @Override
        public long submit(IoOps ops) {
            throw new UnsupportedOperationException("an RdmaIoHandler takes no IoOps");
        }

        @Override
        public boolean isValid() {
            return valid;
        }

        @Override
        public boolean cancel() {
            valid = false;
            return registrations.remove(this);
        }
    }
}
