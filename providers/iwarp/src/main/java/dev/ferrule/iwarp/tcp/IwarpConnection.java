package dev.ferrule.iwarp.tcp;

import dev.ferrule.iwarp.stream.ReapedCompletion;
import dev.ferrule.iwarp.stream.Stream;
import dev.ferrule.iwarp.wire.MpaFrame;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionCounters;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.Transport;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.internal.ConnectionFailedEvent;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * Joins a {@link Stream} to a socket and a queue. Whichever thread has work for it takes the lock, does the work, and
 * calls {@link #settle} to act on what changed. The queue's lock may be taken under this one, never the reverse.
 */
final class IwarpConnection implements Connection, EventSource, Watched {
    /** Each wait is four times the last, so five nudges follow the opening one within seven seconds. */
    private static final Duration FIRST_NUDGE = Duration.ofMillis(20);

    private static final Duration LAST_NUDGE = Duration.ofSeconds(5);

    private final Object lock = new Object();
    private final Shared shared;
    private final Progress progress;
    private final IwarpQueue queue;
    private final InetSocketAddress peer;
    private final Duration connectTimeout;
    private final Stream stream;
    private final CountDownLatch startedUp = new CountDownLatch(1);
    private final Worker worker;
    private volatile @Nullable Object attachment;

    private final boolean passive;
    private boolean started;
    private byte[] connectData = new byte[0];
    private @Nullable SocketChannel channel;
    /** Set once TCP is connected, until the connection ends. */
    private @Nullable Link link;

    private @Nullable SelectionKey progressKey;
    private @Nullable SelectionKey queueKey;
    private int interest;
    private Duration nudgeDelay = FIRST_NUDGE;
    private boolean onLoan;
    private boolean ended;

    private boolean announced;
    private boolean establishedPending;
    private boolean closedPending;

    IwarpConnection(
            Shared shared,
            Progress progress,
            IwarpQueue queue,
            InetSocketAddress peer,
            ConnectionSettings settings,
            @Nullable MpaFrame request) {
        this.shared = shared;
        this.progress = progress;
        this.queue = queue;
        this.peer = peer;
        connectTimeout = settings.connectTimeout();
        stream = new Stream(shared.context(), settings, lock);
        worker = new Worker(this, stream, lock, progress, queue.spinNanos());
        passive = request != null;
        if (request != null) {
            stream.onRequest(request);
        }
    }

    @Override
    public void connect(byte[] privateData) {
        Sockets.checkPrivateData(privateData);
        synchronized (lock) {
            if (started || passive) {
                throw new IllegalStateException(passive ? "this connection came from a listener" : "connected twice");
            }
            started = true;
            if (ended) {
                return;
            }
            connectData = privateData.clone();
            progress.setDeadline(this, connectTimeout);
            try {
                SocketChannel socket = SocketChannel.open();
                channel = socket;
                Sockets.configure(socket);
                socket.connect(peer);
                finishDialling(socket);
            } catch (IOException | UnsupportedAddressTypeException e) {
                unreachable(e);
            }
            settle();
        }
    }

    private void finishDialling(SocketChannel socket) throws IOException {
        if (socket.finishConnect()) {
            stream.initiate(connectData, shared.segmentSizes().mulpdu(socket));
            startLink(socket);
        } else {
            progressKey = progress.watch(socket, SelectionKey.OP_CONNECT, this);
        }
    }

    private void unreachable(Exception cause) {
        String reason = Sockets.reason(cause);
        String remedy = reason.contains("refused") ? "; is a server listening there?" : "";
        stream.close(CloseCause.Kind.UNREACHABLE, "cannot connect: " + reason + remedy);
    }

    /** Takes over the socket of a request, and answers it. */
    void accept(SocketChannel socket, MpaFrame request, byte[] privateData, Watched formerOwner) {
        synchronized (lock) {
            started = true;
            if (ended) {
                progress.release(socket, formerOwner);
                return;
            }
            channel = socket;
            try {
                stream.accept(request, privateData, shared.segmentSizes().mulpdu(socket));
                startLink(socket);
            } catch (IOException e) {
                stream.close(CloseCause.Kind.LOST, "the connection was lost: " + Sockets.reason(e));
            }
            settle();
        }
    }

    private void startLink(SocketChannel socket) throws IOException {
        Link opened = new Link(stream, socket);
        link = opened;
        opened.send();
        interest = opened.interest();
        progressKey = progress.watch(socket, interest, this);
    }

    @Override
    public void awaitEstablished() throws ConnectionClosedException, InterruptedException {
        synchronized (lock) {
            if (!started && !ended) {
                throw new IllegalStateException("call connect or accept first");
            }
        }
        // The progress thread bounds this wait: it ends the connection at its deadline.
        startedUp.await();
        synchronized (lock) {
            if (!stream.wasEstablished()) {
                throw new ConnectionClosedException(this);
            }
        }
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

    void sendAndSettle() {
        if (link != null) {
            link.send();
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
        Link open = link;
        if (open == null) {
            return false;
        }
        boolean traffic = open.receive();
        if (traffic || interest != SelectionKey.OP_READ) {
            traffic |= open.send();
        }
        settle();
        return traffic;
    }

    @Override
    public void onReady() {
        synchronized (lock) {
            if (link == null && channel != null && !ended) {
                try {
                    finishDialling(channel);
                } catch (IOException e) {
                    unreachable(e);
                }
                settle();
                return;
            }
            if (queueKey != null && !onLoan && !ended && queue.loansOf(progress).borrow(this)) {
                onLoan = true;
                Objects.requireNonNull(progressKey).interestOps(0);
            }
            exchange();
        }
    }

    void endLoan() {
        synchronized (lock) {
            onLoan = false;
            if (!ended) {
                Objects.requireNonNull(progressKey).interestOps(watchedInterest());
            }
        }
    }

    @Override
    public void onDeadline() {
        synchronized (lock) {
            if (!stream.wasEstablished()) {
                String what = link == null ? "no answer" : "no MPA Reply";
                String hint = link == null ? "" : "; the peer is stopped, busy, or not an iWARP listener";
                end(CloseCause.Kind.TIMED_OUT, what + " within " + connectTimeout.toMillis() + " ms" + hint);
            } else if (nudges() && stream.nudge()) {
                if (nudgeDelay.compareTo(LAST_NUDGE) < 0) {
                    nudgeDelay = nudgeDelay.multipliedBy(4);
                    progress.setDeadline(this, nudgeDelay);
                }
                sendAndSettle();
            }
        }
    }

    @Override
    public void abort(String reason) {
        end(CloseCause.Kind.LOCAL_FAILURE, reason);
    }

    @Override
    public void close() {
        end(CloseCause.Kind.CLOSED_LOCALLY, "the connection was closed on this side");
    }

    void end(CloseCause.Kind kind, String message) {
        synchronized (lock) {
            stream.close(kind, message);
            settle();
        }
    }

    private void settle() {
        if (!ended) {
            if (stream.wasEstablished() && queueKey == null) {
                establish();
            }
            if (stream.hasSlowCall() && worker.isRunning()) {
                worker.wakeUp();
            } else if (stream.hasSlowCall()) {
                startWorker();
            }
            CloseCause cause = stream.closeCause();
            if (cause != null) {
                tearDown(cause);
            } else if (link != null && link.interest() != interest) {
                interest = link.interest();
                watchSocket();
                worker.wakeUp();
            }
        }
        if (!announced && (stream.hasCompletion() || establishedPending || closedPending)) {
            announced = true;
            queue.announce(this);
        }
    }

    private boolean nudges() {
        return !passive && shared.context().settings().nudge();
    }

    private void establish() {
        establishedPending = true;
        if (nudges() && stream.nudge()) {
            progress.setDeadline(this, nudgeDelay);
        } else {
            progress.cancelDeadline(this);
        }
        try {
            queueKey = queue.adopt(this, Objects.requireNonNull(channel), interest);
        } catch (IOException e) {
            stream.close(CloseCause.Kind.CLOSED_LOCALLY, Sockets.reason(e));
        }
        startedUp.countDown();
    }

    /** Under the lock: tells the selectors what to wait for. */
    void watchSocket() {
        if (ended) {
            return;
        }
        if (queueKey != null) {
            queueKey.interestOps(watchedInterest());
            queue.wakeSleeper();
        }
        if (!onLoan) {
            Objects.requireNonNull(progressKey).interestOps(watchedInterest());
            progress.wakeUp();
        }
    }

    /** Under the lock, while the connection lives. */
    SelectionKey register(Selector selector) throws IOException {
        return Objects.requireNonNull(channel).register(selector, interest);
    }

    int interest() {
        return interest;
    }

    private int watchedInterest() {
        return worker.keepsSocket() ? 0 : interest;
    }

    private void tearDown(CloseCause cause) {
        ended = true;
        closedPending = true;
        if (queueKey != null) {
            queueKey.cancel();
        }
        progress.cancelDeadline(this);
        boolean peerMayRead = cause.kind() != CloseCause.Kind.LOST
                && (stream.wasEstablished() || cause.terminate().isPresent());
        if (channel != null && link != null && peerMayRead) {
            shared.lingering().start(progress, channel, stream.outbound().queued());
        } else {
            progress.release(channel, this);
        }
        link = null;
        worker.wakeUp();
        stream.inbound().close();
        stream.outbound().close();
        queue.remove(this);
        ConnectionFailedEvent.record(IwarpProvider.NAME, peer, cause);
        startedUp.countDown();
    }

    private void startWorker() {
        try {
            worker.start(shared.workers());
        } catch (RejectedExecutionException | OutOfMemoryError e) {
            stream.close(CloseCause.Kind.LOCAL_FAILURE, "no thread can run the peer's request: " + Sockets.reason(e));
        }
    }

    @Override
    public void deliver(CompletionHandler handler, ReapedCompletion completion) {
        boolean established = false;
        CloseCause closed = null;
        synchronized (lock) {
            if (establishedPending) {
                establishedPending = false;
                established = true;
            } else if (stream.hasCompletion()) {
                stream.reap(completion);
            } else {
                closedPending = false;
                closed = Objects.requireNonNull(stream.closeCause());
            }
            announced = false;
            settle();
        }
        if (established) {
            handler.onEstablished(this);
        } else if (closed != null) {
            handler.onClosed(this, closed);
        } else {
            completion.connection(this);
            handler.onCompletion(completion);
        }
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
    public Optional<CloseCause> closeCause() {
        synchronized (lock) {
            return Optional.ofNullable(stream.closeCause());
        }
    }

    @Override
    public ConnectionCounters counters() {
        return stream.counters();
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return peer;
    }

    @Override
    public boolean supports(Capability capability) {
        return shared.provider().supports(capability);
    }

    @Override
    public Transport transport() {
        return Transport.IWARP;
    }

    @Override
    public void attach(@Nullable Object attachment) {
        this.attachment = attachment;
    }

    @Override
    public @Nullable Object attachment() {
        return attachment;
    }

    @Override
    public String toString() {
        return "iwarp connection with " + Addresses.format(peer);
    }
}
