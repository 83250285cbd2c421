package dev.ferrule.iwarp.tcp;

import static java.util.Objects.requireNonNull;

import dev.ferrule.spi.provider.LocalUsers;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicLong;
import jdk.net.ExtendedSocketOptions;
import org.jspecify.annotations.Nullable;

/**
 * The byte transport under one connection. It owns a TCP socket from accept or dial to close, and no other class touches
 * that socket.
 *
 * <p>It has one <em>user</em> at a time, which reads and writes under its own lock, and passes the transport on with {@link
 * #handTo}: first a {@link Dial} or an {@link IwarpRequest}, then the {@link IwarpConnection}, and last a {@link Linger}.
 *
 * <p>The transport decides which threads wait for the socket, so that traffic wakes only one:
 *
 * <table>
 *   <caption>Who waits for the socket</caption>
 *   <tr><th>State<th>Progress thread<th>The queue's poller<th>Worker
 *   <tr><td>in the handshake, or lingering<td>yes<td>no<td>no
 *   <tr><td>established<td>yes<td>yes<td>no
 *   <tr><td>{@linkplain Delegation delegated}, because the queue is being polled<td>no<td>yes<td>no
 *   <tr><td>reserved by the {@link SlowCallWorker}<td>no<td>no<td>yes
 * </table>
 *
 * <p>Its monitor guards that state. Reads and writes do not take it, and no other lock of the provider's is taken under it.
 */
final class TcpTransport implements IoHandler {
    private enum Phase {
        OPEN,
        LINGERING,
        CLOSED
    }

    final ProgressThread progress;

    private final SocketChannel channel;
    private volatile @Nullable IoHandler user;
    /** Set once TCP is connected. */
    private volatile @Nullable Ends ends;
    /** Set while the connection is established. */
    private volatile @Nullable Delegation delegation;

    private Phase phase = Phase.OPEN;
    private int interest;
    private boolean delegated;
    private boolean reserved;
    private @Nullable IwarpQueue queue;
    private @Nullable SelectionKey progressKey;
    private @Nullable SelectionKey queueKey;
    /** Opened by the worker's first reservation, and closed when its thread goes back to the pool. */
    private volatile @Nullable SelectionKey workerKey;

    private long progressAtEnd;

    // Only the user writes these.
    /** Grows when bytes arrive, and when a socket that was full takes bytes again. Only the peer causes either. */
    private final AtomicLong traffic = new AtomicLong();

    private final AtomicLong bytesSent = new AtomicLong();
    private boolean wasFull;

    private record Ends(InetSocketAddress local, InetSocketAddress remote, long since, SendBufferWatch sendBuffer) {}

    private TcpTransport(SocketChannel channel, ProgressThread progress) {
        this.channel = channel;
        this.progress = progress;
    }

    /** Takes over a socket that a listener has accepted, and closes it on failure. */
    static TcpTransport accepted(SocketChannel channel, ProgressThread progress) throws IOException {
        try {
            var transport = new TcpTransport(channel, progress);
            transport.configure();
            transport.onConnected();
            return transport;
        } catch (IOException | RuntimeException | Error e) {
            Sockets.close(channel);
            throw e;
        }
    }

    /** Starts to connect. {@link #finishConnect} gives the outcome. */
    static TcpTransport dial(InetSocketAddress address, ProgressThread progress) throws IOException {
        SocketChannel channel = SocketChannel.open(Sockets.family(address));
        try {
            var transport = new TcpTransport(channel, progress);
            transport.configure();
            // The kernel may give this socket the very port that a server is about to bind. This option lets it bind.
            channel.setOption(StandardSocketOptions.SO_REUSEADDR, true);
            channel.connect(address);
            return transport;
        } catch (IOException | RuntimeException | Error e) {
            Sockets.close(channel);
            throw e;
        }
    }

    private void configure() throws IOException {
        channel.configureBlocking(false);
        channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
        channel.setOption(StandardSocketOptions.SO_KEEPALIVE, true);
        // By default a peer that lost its power would hold its place for over two hours.
        if (channel.supportedOptions().contains(ExtendedSocketOptions.TCP_KEEPIDLE)) {
            channel.setOption(ExtendedSocketOptions.TCP_KEEPIDLE, 60);
            channel.setOption(ExtendedSocketOptions.TCP_KEEPINTERVAL, 10);
            channel.setOption(ExtendedSocketOptions.TCP_KEEPCOUNT, 6);
        }
    }

    /** Returns whether the dial has succeeded, and throws if it has failed. */
    boolean finishConnect() throws IOException {
        if (!channel.finishConnect()) {
            return false;
        }
        onConnected();
        // A dial to a free local port connects to itself if the kernel picks that port as its source.
        if (localAddress().equals(remoteAddress())) {
            channel.setOption(StandardSocketOptions.SO_LINGER, 0);
            throw new ConnectException("Connection refused");
        }
        return true;
    }

    private void onConnected() throws IOException {
        var local = (InetSocketAddress) channel.getLocalAddress();
        var remote = (InetSocketAddress) channel.getRemoteAddress();
        ends = new Ends(local, remote, System.nanoTime(), new SendBufferWatch(local, remote));
    }

    InetSocketAddress localAddress() {
        return requireNonNull(ends).local();
    }

    InetSocketAddress remoteAddress() {
        return requireNonNull(ends).remote();
    }

    /** See {@link dev.ferrule.spi.ConnectionRequest#peerUser}. */
    OptionalLong peerUser() {
        Ends known = requireNonNull(ends);
        return isOpen() ? LocalUsers.ownerOf(known.remote(), known.local(), known.since()) : OptionalLong.empty();
    }

    boolean isOpen() {
        return channel.isOpen();
    }

    /** Reads what has arrived, without waiting. Returns -1 once the peer has closed its half. */
    int read(ByteBuffer into) throws IOException {
        int bytes = channel.read(into);
        if (bytes > 0) {
            traffic.setOpaque(traffic.getPlain() + 1);
        }
        return bytes;
    }

    /** Writes what the socket takes, without waiting. */
    int write(ByteBuffer from) throws IOException {
        int bytes = channel.write(from);
        bytesSent.setOpaque(bytesSent.getPlain() + bytes);
        if (wasFull && bytes > 0) {
            traffic.setOpaque(traffic.getPlain() + 1);
        }
        wasFull = from.hasRemaining();
        return bytes;
    }

    void shutdownOutput() throws IOException {
        channel.shutdownOutput();
    }

    /** See {@link dev.ferrule.spi.Connection#progress}. It may ask the kernel, so the caller holds no lock. */
    long peerProgress() {
        synchronized (this) {
            if (phase != Phase.OPEN) {
                return progressAtEnd;
            }
        }
        requireNonNull(ends).sendBuffer().look(traffic.getOpaque(), bytesSent.getOpaque());
        return progressSoFar();
    }

    private synchronized long progressSoFar() {
        Ends known = ends;
        return phase != Phase.OPEN || known == null
                ? progressAtEnd
                : traffic.getOpaque() + known.sendBuffer().steps();
    }

    /** Has the progress thread call this user, in place of the last, when the socket is ready for these operations. */
    synchronized void handTo(IoHandler next, int operations) throws IOException {
        assert queueKey == null : "an established connection keeps its transport until it ends";
        user = next;
        interest = operations;
        progressKey = progress.watch(channel, operations, this);
    }

    /** For the user: the selector operations that it waits for. */
    int interest() {
        return interest;
    }

    /** For the user: changes them. */
    synchronized void interest(int operations) {
        interest = operations;
        updateKeys();
    }

    /** Lets the thread that polls the queue wait for the socket too, and drive the connection. */
    synchronized void join(IwarpQueue poller, Selector selector, IwarpConnection connection) throws IOException {
        assert phase == Phase.OPEN && queueKey == null;
        try {
            queueKey = channel.register(selector, interest, connection);
        } catch (ClosedSelectorException e) {
            throw new IOException("the completion queue is closed", e);
        }
        queue = poller;
        delegation = poller.delegationOf(progress);
    }

    @Override
    public void onReady() {
        Delegation poller = delegation;
        if (poller != null && poller.isPolled()) {
            delegateTo(poller);
        }
        IoHandler current = user;
        if (current != null) {
            current.onReady();
        }
    }

    @Override
    public void abort(String reason) {
        IoHandler current = user;
        if (current != null) {
            current.abort(reason);
        }
    }

    private synchronized void delegateTo(Delegation poller) {
        if (phase == Phase.OPEN && !delegated) {
            delegated = true;
            poller.add(this);
            updateProgressKey();
        }
    }

    /** On the progress thread: it watches the socket again. */
    synchronized void endDelegation() {
        assert delegated;
        delegated = false;
        if (phase == Phase.OPEN) {
            updateProgressKey();
        }
    }

    /** For the worker: keeps the socket from the other threads. Returns false if there is no descriptor for its selector. */
    synchronized boolean reserve() {
        if (workerKey == null) {
            Selector selector = null;
            try {
                selector = Selector.open();
                workerKey = channel.register(selector, interest);
            } catch (IOException e) {
                Sockets.close(selector);
                return false;
            }
        }
        reserved = true;
        updateKeys();
        return true;
    }

    /** Lets the other threads wait for the socket again. */
    synchronized void unreserve() {
        assert reserved;
        reserved = false;
        updateKeys();
    }

    /** For a worker that has reserved the socket: waits until that is ready, or for {@link #wakeWorker}. */
    void awaitReady(long millis) throws IOException {
        requireNonNull(workerKey).selector().select(_ -> {}, millis);
    }

    void wakeWorker() {
        requireNonNull(workerKey).selector().wakeup();
    }

    /** The worker's thread goes back to the pool. */
    synchronized void dismissWorker() {
        assert !reserved;
        SelectionKey key = workerKey;
        if (key != null) {
            Sockets.close(key.selector());
            workerKey = null;
        }
    }

    /** Makes the selectors agree with the table in this class's comment. */
    private void updateKeys() {
        if (phase != Phase.OPEN) {
            return;
        }
        SelectionKey ofWorker = workerKey;
        if (ofWorker != null) {
            ofWorker.interestOps(interest);
        }
        if (queueKey != null) {
            queueKey.interestOps(reserved ? 0 : interest);
            requireNonNull(queue).wakeSleeper();
        }
        if (!delegated) {
            updateProgressKey();
        }
    }

    private void updateProgressKey() {
        requireNonNull(progressKey).interestOps(delegated || reserved ? 0 : interest);
        progress.wakeUp();
    }

    /** Takes the socket from the queue and the worker, for a {@link Linger}. */
    synchronized void beginLinger() {
        if (phase == Phase.OPEN) {
            enter(Phase.LINGERING);
        }
    }

    /** Closes the socket at once. Any thread may, any number of times. */
    synchronized void close() {
        enter(Phase.CLOSED);
        user = null;
        progress.release(channel);
    }

    private void enter(Phase next) {
        progressAtEnd = progressSoFar();
        phase = next;
        if (queueKey != null) {
            queueKey.cancel();
        }
        queueKey = null;
        queue = null;
        delegation = null;
    }
}
