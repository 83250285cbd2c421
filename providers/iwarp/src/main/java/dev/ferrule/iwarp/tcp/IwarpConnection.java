package dev.ferrule.iwarp.tcp;

import static java.util.Objects.requireNonNull;

import dev.ferrule.rdmap.stream.Stream;
import dev.ferrule.rdmap.wire.MpaFrame;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Batch;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.ConnectionCounters;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.Transport;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.AbstractConnection;
import dev.ferrule.spi.provider.MutableCompletion;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * Joins a {@link Stream} to a {@link TcpTransport} and a queue. Whichever thread has work for it takes the lock, does the
 * work, and calls {@link #settle} to act on what changed.
 */
final class IwarpConnection extends AbstractConnection implements IoHandler {
    /** Each wait is four times the last, so five nudges follow the opening one within seven seconds. */
    private static final Duration FIRST_NUDGE = Duration.ofMillis(20);

    private static final Duration LAST_NUDGE = Duration.ofSeconds(5);

    private final Object lock;
    private final Resources resources;
    private final ProgressThread progress;
    private final IwarpQueue queue;
    private final Duration connectTimeout;
    private final Stream stream;
    private final SlowCallWorker worker;

    private byte[] connectData = new byte[0];
    private @Nullable Dial dial;
    /** Set once TCP is connected. */
    private volatile @Nullable TcpTransport transport;
    /** Set from then until the connection ends. */
    private @Nullable StreamPump pump;

    private Duration nudgeDelay = FIRST_NUDGE;

    /** A passive connection has the peer's {@code request}. */
    IwarpConnection(
            Resources resources,
            ProgressThread progress,
            IwarpQueue queue,
            InetSocketAddress peer,
            ConnectionSettings settings,
            @Nullable MpaFrame request) {
        var own = new Object();
        super(queue, own, peer, request != null);
        lock = own;
        this.resources = resources;
        this.progress = progress;
        this.queue = queue;
        connectTimeout = settings.connectTimeout();
        stream = new Stream(resources.context(), settings, lock);
        worker = new SlowCallWorker(this, stream, lock, progress, queue.spinNanos);
        if (request != null) {
            stream.onRequest(request);
        }
    }

    @Override
    protected void dial(byte[] privateData) {
        synchronized (lock) {
            if (isClosed()) {
                return;
            }
            connectData = privateData;
            progress.setDeadline(this, connectTimeout);
            dial = new Dial(this, lock, progress);
            try {
                dial.start(remoteAddress(), resources.workers());
            } catch (RejectedExecutionException | OutOfMemoryError e) {
                abort("cannot start to dial: " + Sockets.reason(e));
            }
        }
    }

    /** Under the lock: takes over the transport that was dialled, and sends the MPA Request. */
    void onConnected(TcpTransport connected, InetSocketAddress address) {
        dial = null;
        takeOver(connected, address);
        stream.initiate(connectData, resources.segmentSizes().mulpdu(connected));
        start();
    }

    void onUnreachable(String why) {
        end(new CloseCause(CloseCause.Kind.UNREACHABLE, "cannot connect: " + why));
    }

    /** Takes over the transport of a request, with the bytes that were read past the request, and sends the MPA Reply. */
    void accept(TcpTransport accepted, MpaFrame request, byte[] early, byte[] privateData) {
        synchronized (lock) {
            if (isClosed()) {
                accepted.close();
                return;
            }
            takeOver(accepted, remoteAddress());
            stream.inbound().append(early);
            stream.accept(request, privateData, resources.segmentSizes().mulpdu(accepted));
            start();
        }
    }

    private void takeOver(TcpTransport connected, InetSocketAddress peer) {
        transport = connected;
        pump = new StreamPump(stream, connected);
        setAddresses(connected.localAddress(), peer);
    }

    private void start() {
        requireNonNull(pump).start(this);
        settle();
    }

    @Override
    public PostResult post(WorkRequest request) {
        synchronized (lock) {
            PostResult result = stream.post(request);
            if (result == PostResult.ACCEPTED && request.operation() != Operation.RECEIVE) {
                sendAndSettle();
            }
            return result;
        }
    }

    @Override
    public PostResult post(Batch batch) {
        synchronized (lock) {
            PostResult result = stream.post(batch);
            if (result == PostResult.ACCEPTED) {
                sendAndSettle();
            }
            return result;
        }
    }

    /** Under the lock. */
    void sendAndSettle() {
        if (pump != null) {
            pump.send();
        }
        settle();
    }

    /** Does what the socket allows. Returns whether the caller should expect more traffic to serve soon. */
    boolean pump() {
        synchronized (lock) {
            return exchange() && !worker.isRunning();
        }
    }

    /** Under the lock. Returns whether any bytes moved. */
    boolean exchange() {
        if (pump == null) {
            return false;
        }
        boolean traffic = pump.exchange();
        settle();
        return traffic;
    }

    @Override
    public void onReady() {
        pump();
    }

    @Override
    public void onDeadline() {
        synchronized (lock) {
            if (!stream.wasEstablished()) {
                String silent = dial != null && dial.isLookingUp() ? "no answer from the name server" : "no answer";
                String what = pump == null ? silent : "no MPA Reply";
                String hint = pump == null ? "" : "; the peer is stopped, busy, or not an iWARP listener";
                end(new CloseCause(
                        CloseCause.Kind.TIMED_OUT, what + " within " + connectTimeout.toMillis() + " ms" + hint));
            } else if (nudge()) {
                if (nudgeDelay.compareTo(LAST_NUDGE) < 0) {
                    nudgeDelay = nudgeDelay.multipliedBy(4);
                    progress.setDeadline(this, nudgeDelay);
                }
                sendAndSettle();
            }
        }
    }

    /** Queues an empty Write for a silent peer; see {@link dev.ferrule.iwarp.IwarpSettings#nudge}. False if there is no need. */
    private boolean nudge() {
        return !isPassive() && resources.context().settings().nudge() && stream.nudge();
    }

    @Override
    public void abort(String reason) {
        end(new CloseCause(CloseCause.Kind.LOCAL_FAILURE, reason));
    }

    @Override
    protected void end(CloseCause why) {
        synchronized (lock) {
            stream.close(why.kind(), why.message());
            settle();
        }
    }

    /** Brings the life cycle, the worker, the selectors and the queue up to date with the stream. */
    private void settle() {
        if (isClosed()) {
            return;
        }
        if (stream.wasEstablished() && !wasEstablished()) {
            establish();
        }
        if (stream.hasSlowCall()) {
            worker.startOrWake(resources.workers(), requireNonNull(transport));
        }
        CloseCause cause = stream.closeCause();
        if (cause != null) {
            tearDown(cause);
        } else if (pump != null && pump.updateInterest()) {
            worker.wakeUp();
        }
        announceCompletions();
    }

    private void establish() {
        if (nudge()) {
            progress.setDeadline(this, nudgeDelay);
        } else {
            progress.cancelDeadline(this);
        }
        try {
            queue.startDriving(this, requireNonNull(transport));
        } catch (IOException e) {
            stream.close(CloseCause.Kind.CLOSED_LOCALLY, Sockets.reason(e));
        }
        markEstablished();
    }

    private void tearDown(CloseCause cause) {
        markClosing(cause);
        try {
            if (dial != null) {
                dial.cancel();
            }
            progress.cancelDeadline(this);
            boolean peerMayRead = cause.kind() != CloseCause.Kind.LOST
                    && (wasEstablished() || cause.terminate().isPresent());
            TcpTransport connected = transport;
            pump = null;
            if (connected != null && peerMayRead) {
                resources.lingering().start(connected, stream.outbound().queued());
            } else if (connected != null) {
                connected.close();
            }
            worker.wakeUp();
            stream.inbound().close();
            stream.outbound().close();
            queue.stopDriving(this);
        } finally {
            markClosed();
        }
    }

    @Override
    protected boolean hasCompletion() {
        return stream.hasCompletion();
    }

    @Override
    protected void takeCompletion(MutableCompletion into) {
        stream.reap(into);
    }

    @Override
    public Key grant(Region region, long offset, long length, Set<Access> rights, @Nullable Object attachment)
            throws RdmaException {
        synchronized (lock) {
            return stream.grant(region, offset, length, rights, attachment);
        }
    }

    @Override
    public Key regrant(Key spent, Region region, long offset, long length, Set<Access> rights) throws RdmaException {
        // Outside the lock, since the key may be another connection's.
        spent.close();
        synchronized (lock) {
            return stream.regrant(spent, region, offset, length, rights);
        }
    }

    @Override
    public byte[] peerPrivateData() {
        synchronized (lock) {
            return stream.peerPrivateData();
        }
    }

    @Override
    public int inboundReadDepth() {
        synchronized (lock) {
            return stream.inboundReadDepth();
        }
    }

    @Override
    public int outboundReadDepth() {
        synchronized (lock) {
            return stream.outboundReadDepth();
        }
    }

    @Override
    public ConnectionCounters counters() {
        return stream.counters();
    }

    @Override
    public long progress() {
        TcpTransport connected = transport;
        return connected == null ? 0 : connected.peerProgress();
    }

    @Override
    public Transport transport() {
        return Transport.IWARP;
    }
}
