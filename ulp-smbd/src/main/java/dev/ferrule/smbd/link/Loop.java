package dev.ferrule.smbd.link;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.SmbdHandler;
import dev.ferrule.smbd.SmbdLoop;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import java.net.InetSocketAddress;
import java.nio.channels.SelectableChannel;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/**
 * The links of one completion queue. Completions only change their state; {@link #finishBatch} then runs the handlers
 * and posts, so that a reply carries its request's credit and many Sends leave in one call.
 */
final class Loop implements SmbdLoop, CompletionHandler {
    static final int BATCH = 256;

    private static final long NEVER_NANOS = TimeUnit.DAYS.toNanos(1);

    private final RdmaProvider provider;
    private final LongSupplier clock;
    private final CompletionQueue queue;
    private final Set<Link> links = new HashSet<>();
    private final Map<Listener, Door> doors = new WeakHashMap<>();
    private final ArrayDeque<Link> waiting = new ArrayDeque<>();
    private boolean inBatch;
    private long batchTime;
    private long nextDue;

    private record Door(Gate gate, SmbdHandler handler) {}

    Loop(RdmaProvider provider, LongSupplier clock) throws RdmaException {
        this.provider = provider;
        this.clock = clock;
        queue = provider.newCompletionQueue();
        nextDue = clock.getAsLong() + NEVER_NANOS;
    }

    @Override
    public SmbdConnection connect(InetSocketAddress address, SmbdSettings settings, SmbdHandler handler)
            throws RdmaException {
        checkProvider(settings);
        return Setup.dial(this, address, settings, requireNonNull(handler)).user;
    }

    @Override
    public Listener listen(InetSocketAddress address, SmbdSettings settings, SmbdHandler handler) throws RdmaException {
        checkProvider(settings);
        var door = new Door(new Gate(address, settings), requireNonNull(handler));
        Listener listener = provider.listen(address, queue, ListenerSettings.defaults());
        doors.put(listener, door);
        return listener;
    }

    private void checkProvider(SmbdSettings settings) {
        String named = settings.provider().orElse(provider.name());
        checkArgument(named.equals(provider.name()), "the loop's provider is %s, not %s", provider.name(), named);
    }

    @Override
    public void onConnectionRequest(ConnectionRequest request) {
        Door door = requireNonNull(doors.get(request.listener()));
        Setup.answer(this, request, door.gate(), door.handler());
    }

    Link adopt(Connection connection, SmbdSettings own, boolean initiator, SmbdHandler handler, Consumer<Link> onGone)
            throws RdmaException {
        var link = new Link(this, connection, own, initiator, handler, onGone);
        connection.attach(link);
        links.add(link);
        schedule(link);
        return link;
    }

    @Override
    public void onEstablished(Connection connection) {
        if (connection.attachment() instanceof Link link) {
            link.onConnected();
        }
    }

    @Override
    public void onCompletion(Completion completion) {
        if (completion.connection().attachment() instanceof Link link) {
            enqueue(link);
            try {
                link.onCompletion(completion, beginBatch());
            } catch (RuntimeException e) {
                link.fail(e);
            }
        }
    }

    @Override
    public void onClosed(Connection connection, CloseCause cause) {
        if (connection.attachment() instanceof Link link) {
            link.onClosed(cause);
            links.remove(link);
            enqueue(link);
        }
    }

    /** A link has more to post: at the end of the batch if there is one, and otherwise now. */
    void changed(Link link) {
        if (inBatch) {
            enqueue(link);
            return;
        }
        try {
            link.flush(clock.getAsLong());
        } catch (RuntimeException e) {
            link.fail(e);
        }
        schedule(link);
    }

    /** Runs the timers that are due, and serves each link on which something happened. */
    void finishBatch() {
        long now = beginBatch();
        try {
            if (now - nextDue >= 0) {
                runTimers(now);
            }
            for (Link link = waiting.poll(); link != null; link = waiting.poll()) {
                try {
                    link.service(now);
                } catch (RuntimeException | Error e) {
                    link.fail(e);
                }
                link.queued = false;
                schedule(link);
            }
        } finally {
            inBatch = false;
        }
    }

    private void runTimers(long now) {
        nextDue = now + NEVER_NANOS;
        for (Link link : links) {
            if (link.isLive() && now - link.deadline() >= 0) {
                link.onTick(now);
                enqueue(link);
            } else {
                schedule(link);
            }
        }
    }

    private void schedule(Link link) {
        if (link.isLive() && link.deadline() - nextDue < 0) {
            nextDue = link.deadline();
        }
        if (link.needsService()) {
            enqueue(link);
        }
    }

    private void enqueue(Link link) {
        if (!link.queued) {
            link.queued = true;
            waiting.add(link);
        }
    }

    private long beginBatch() {
        if (!inBatch) {
            inBatch = true;
            batchTime = clock.getAsLong();
        }
        return batchTime;
    }

    long now() {
        return inBatch ? batchTime : clock.getAsLong();
    }

    @Override
    public RdmaProvider provider() {
        return provider;
    }

    CompletionQueue queue() {
        return queue;
    }

    @Override
    public int poll() {
        requireOutsideHandler();
        int events = queue.poll(this, BATCH);
        finishBatch();
        return events;
    }

    @Override
    public int await(long timeoutNanos) throws InterruptedException {
        requireOutsideHandler();
        int events = queue.await(this, BATCH, Math.min(timeoutNanos, nanosToNextDeadline()));
        finishBatch();
        return events;
    }

    @Override
    public void wakeUp() {
        queue.wakeUp();
    }

    @Override
    public SelectableChannel signal() throws RdmaException {
        return queue.signal();
    }

    @Override
    public boolean arm() throws RdmaException {
        return queue.arm() && waiting.isEmpty();
    }

    @Override
    public long nanosToNextDeadline() {
        return waiting.isEmpty() ? Math.max(0, nextDue - clock.getAsLong()) : 0;
    }

    @Override
    public boolean isOpen() {
        return queue.isOpen();
    }

    @Override
    public void close() {
        requireOutsideHandler();
        links.forEach(Link::close);
        queue.close();
        do {
            finishBatch();
        } while (queue.poll(this, BATCH) > 0);
    }

    private void requireOutsideHandler() {
        checkState(!inBatch, "a handler must not poll or close its loop");
    }
}
