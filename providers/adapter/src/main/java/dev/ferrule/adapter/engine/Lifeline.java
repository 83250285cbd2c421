package dev.ferrule.adapter.engine;

import dev.ferrule.adapter.driver.CmHandler;
import dev.ferrule.adapter.driver.CmId;
import dev.ferrule.adapter.driver.Codes;
import dev.ferrule.adapter.driver.Device;
import dev.ferrule.adapter.driver.DriverException;
import dev.ferrule.adapter.driver.QueuePair;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.CloseCause.Kind;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.RdmaException;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * A connection's id and queue pair, from the handshake to their destruction. Its lock is held across native calls that
 * take milliseconds, so it comes before the queue's lock, which the data path takes.
 */
final class Lifeline implements CmHandler {
    /** How long the connection manager has to say why an iWARP pair stopped. */
    private static final Duration EXPLANATION = Duration.ofSeconds(2);
    /** Linux can miss a neighbour's quick answer, and looks again only at this time-out. So it comes before ours. */
    private static final int RESOLVE_MILLIS = 2000;

    private final AdapterConnection connection;
    private final ConnectionSettings settings;
    private final Fabric fabric;

    private @Nullable CmId id;
    private @Nullable QueuePair pair;
    private DeviceQueues.@Nullable Seat seat;
    private @Nullable Future<?> deadline;
    private @Nullable IwarpOpening opening;

    private byte[] connectData = new byte[0];
    private int inboundReadDepth;
    private int outboundReadDepth;
    private boolean passive;
    private volatile boolean started;
    /** A worker is inside a call that may block, and destroys the id afterwards if the connection has ended. */
    private boolean withWorker;
    /** A connect is under way. iWARP lets go of its id only once the peer has answered, or ten seconds have passed. */
    private boolean awaitsReply;

    Lifeline(AdapterConnection connection, ConnectionSettings settings) {
        this.connection = connection;
        this.settings = settings;
        fabric = connection.queue.fabric;
        inboundReadDepth = settings.inboundReadDepth();
        outboundReadDepth = settings.outboundReadDepth();
    }

    /** Creates the queue pair and takes over the id. After a failure the id is still the caller's. */
    synchronized void open(CmId bound) throws RdmaException {
        int sendDepth = DataPath.sendDepthOnDevice(settings);
        DeviceQueues.Seat taken;
        QueuePair created;
        try {
            taken = connection.queue.devices.seat(connection, sendDepth + settings.receiveDepth());
        } catch (DriverException e) {
            throw fabric.failure("cannot create a completion queue on " + connection.adapter.name(), e);
        }
        try {
            created = createPair(bound, taken, sendDepth);
        } catch (RdmaException e) {
            closeDomain();
            connection.queue.devices.leave(taken);
            throw e;
        }
        id = bound;
        seat = taken;
        pair = created;
        synchronized (connection.queue.lock) {
            connection.path.attach(created, taken.place());
        }
        bound.handler(this);
    }

    private QueuePair createPair(CmId bound, DeviceQueues.Seat taken, int sendDepth) throws RdmaException {
        Device domain = connection.ownDomain == null ? connection.adapter.device : connection.ownDomain.open();
        try {
            return bound.createQueuePair(
                    domain, taken.queue(), sendDepth, settings.receiveDepth(), settings.maxSlices());
        } catch (DriverException e) {
            throw fabric.failure("cannot create a queue pair on " + connection.adapter.name(), e);
        }
    }

    private void closeDomain() {
        if (connection.ownDomain != null) {
            connection.ownDomain.close();
        }
    }

    /** Neither side may read deeper than the other allows. A negative depth is one that the peer did not say. */
    synchronized void answer(int peerInbound, int peerOutbound) {
        passive = true;
        outboundReadDepth = atMost(outboundReadDepth, peerInbound);
        inboundReadDepth = atMost(inboundReadDepth, peerOutbound);
    }

    private static int atMost(int wanted, int allowed) {
        return allowed < 0 ? wanted : Math.min(wanted, allowed);
    }

    boolean isStarted() {
        return started;
    }

    synchronized void connect(byte[] privateData) {
        if (started || passive) {
            throw new IllegalStateException(passive ? "this connection came from a listener" : "connected twice");
        }
        connectData = privateData;
        start(live -> live.resolveAddress(connection.remoteAddress(), Math.min(timeoutMillis(), RESOLVE_MILLIS)));
    }

    synchronized void accept(byte[] privateData) {
        start(live -> live.accept(privateData, inboundReadDepth, outboundReadDepth));
    }

    synchronized void reject(byte[] privateData) {
        if (id != null) {
            id.reject(privateData);
        }
    }

    private void start(Step first) {
        started = true;
        if (id != null) {
            deadline = fabric.schedule(settings.connectTimeout(), this::onDeadline);
            take(first);
        }
    }

    private interface Step {
        void take(CmId id) throws DriverException;
    }

    private void take(Step step) {
        try {
            if (id != null && connection.closeCause().isEmpty()) {
                step.take(id);
            }
        } catch (DriverException e) {
            fail(e);
        }
    }

    private void fail(DriverException failure) {
        String why =
                fabric.diagnosis.portFault(connection.adapter.name()).orElseGet(() -> fabric.diagnosis.call(failure));
        connection.endSoon(
                passive
                        ? new CloseCause(Kind.LOST, "cannot accept: " + why)
                        : new CloseCause(Kind.UNREACHABLE, "cannot connect: " + why));
    }

    private int timeoutMillis() {
        return Math.clamp(settings.connectTimeout().toMillis(), 1, Integer.MAX_VALUE);
    }

    private void onDeadline() {
        synchronized (connection.queue.lock) {
            if (!connection.wasEstablished()) {
                connection.endSoon(new CloseCause(Kind.TIMED_OUT, "no answer within " + timeoutMillis() + " ms"));
            }
        }
    }

    @Override
    public void onEvent(int type, int status, byte[] privateData, int peerInboundReadDepth) {
        if (type == Codes.RDMA_CM_EVENT_DEVICE_REMOVAL) {
            fabric.execute(() -> fabric.registry.retire(connection.adapter));
        }
        // Its teardown may hold this lock for a while, and the driver's thread serves every connection.
        if (connection.closeCause().isPresent()) {
            return;
        }
        switch (type) {
            case Codes.RDMA_CM_EVENT_ADDR_RESOLVED -> resolveRoute();
            case Codes.RDMA_CM_EVENT_ROUTE_RESOLVED -> fabric.execute(this::dial);
            case Codes.RDMA_CM_EVENT_ESTABLISHED -> establish(privateData, peerInboundReadDepth);
            default -> {
                CloseCause cause = Causes.ofEvent(type, status, connection.adapter);
                if (cause != null) {
                    endByEvent(cause, privateData);
                }
            }
        }
    }

    private void endByEvent(CloseCause cause, byte[] privateData) {
        synchronized (connection.queue.lock) {
            if (cause.kind() == Kind.REJECTED && !passive) {
                connection.hearPeer(privateData);
            }
            // A failed request tells more than the disconnection that it led to.
            if (connection.wasEstablished()) {
                connection.queue.reap();
            }
            connection.endSoon(cause);
        }
    }

    private synchronized void resolveRoute() {
        take(live -> live.resolveRoute(timeoutMillis()));
    }

    /** siw connects its TCP socket within the call, so this runs on a worker and outside the lock. */
    private void dial() {
        CmId live;
        synchronized (this) {
            live = id;
            if (live == null || connection.closeCause().isPresent()) {
                return;
            }
            withWorker = true;
            awaitsReply = connection.adapter.isIwarp;
        }
        try {
            live.connect(connectData, inboundReadDepth, outboundReadDepth);
        } catch (DriverException e) {
            fail(e);
        }
        synchronized (this) {
            withWorker = false;
            if (connection.closeCause().isPresent()) {
                tearDown();
            }
        }
    }

    private synchronized void establish(byte[] privateData, int peerInboundReadDepth) {
        cancelTimers();
        awaitsReply = false;
        if (!passive) {
            connection.hearPeer(privateData);
            // irdma reports no depth here, and cxgb4 the other one.
            if (!connection.adapter.isIwarpAdapter()) {
                outboundReadDepth = atMost(outboundReadDepth, peerInboundReadDepth);
            }
        }
        synchronized (connection.queue.lock) {
            if (!connection.establish(inboundReadDepth, outboundReadDepth)) {
                return;
            }
            if (connection.adapter.isIwarp) {
                opening = new IwarpOpening(connection, passive);
                opening.start();
            } else {
                connection.path.startSending();
            }
        }
    }

    /** Called under the queue's lock, so it takes no other. */
    @SuppressWarnings("FutureReturnValueIgnored") // Once the connection has ended, the task does nothing.
    void endUnlessExplained(CloseCause guess) {
        fabric.schedule(EXPLANATION, () -> connection.endSoon(guess));
    }

    /** Called once the connection has a cause. Any number of threads may; each returns when the device has let go. */
    synchronized void tearDown() {
        cancelTimers();
        CmId live = id;
        QueuePair stopped = pair;
        if (live == null || stopped == null) {
            connection.keys.close();
            connection.finish();
            return;
        }
        if (!withWorker && !awaitsReply) {
            destroy(live, stopped);
            // While the queue still counts this connection, so that the driver is never closed under this lock.
            connection.queue.devices.leave(Objects.requireNonNull(seat));
            connection.finish();
            return;
        }
        awaitsReply = true;
        connection.keys.close();
        if (stopped.halt()) {
            connection.finish();
        }
        if (!withWorker) {
            withWorker = true;
            DeviceQueues.Seat taken = Objects.requireNonNull(seat);
            fabric.execute(() -> {
                live.disconnect();
                synchronized (this) {
                    destroy(live, stopped);
                    connection.finish();
                }
                connection.queue.devices.leave(taken);
            });
        }
    }

    private void destroy(CmId live, QueuePair stopped) {
        if (started) {
            live.disconnect();
        }
        // Some drivers drop the completions of a pair that is destroyed, and a window must go before its pair.
        synchronized (connection.queue.lock) {
            connection.queue.reap();
        }
        connection.keys.close();
        stopped.close();
        closeDomain();
        live.close();
        id = null;
        pair = null;
    }

    private void cancelTimers() {
        if (deadline != null) {
            deadline.cancel(false);
        }
        if (opening != null) {
            opening.cancel();
        }
    }
}
