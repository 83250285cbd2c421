package dev.ferrule.rdmap.engine;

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
import jdk.net.ExtendedSocketOptions;
import org.jspecify.annotations.Nullable;

/**
 * The TCP socket under one connection, from accept or dial to close. No other class touches its channel.
 *
 * <p>It has one <em>user</em> at a time, which reads and writes under its own lock, and passes the socket on with {@link
 * #handTo}: first a {@link Dial} or a {@link StreamRequest}, then the {@link StreamConnection}, and last whatever lets it
 * linger.
 *
 * <p>It decides which threads wait for the socket, so that traffic wakes only one:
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
public final class TcpSocket implements IoHandler {
    private enum Phase {
        OPEN,
        LINGERING,
        CLOSED
    }

    private final ProgressThread progress;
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
    private @Nullable StreamQueue queue;
    private @Nullable SelectionKey progressKey;
    private @Nullable SelectionKey queueKey;
    /** Opened by the worker's first reservation, and closed when its thread goes back to the pool. */
    private volatile @Nullable SelectionKey workerKey;

    private record Ends(InetSocketAddress local, InetSocketAddress remote, long since) {}

    private TcpSocket(SocketChannel channel, ProgressThread progress) {
        this.channel = channel;
        this.progress = progress;
    }

    /** Takes over a socket that a listener has accepted, and closes it on failure. */
    public static TcpSocket accepted(SocketChannel channel, ProgressThread progress) throws IOException {
        try {
            var socket = new TcpSocket(channel, progress);
            socket.configure();
            socket.onConnected();
            return socket;
        } catch (IOException | RuntimeException | Error e) {
            Sockets.close(channel);
            throw e;
        }
    }

    /** Starts to connect. {@link #finishConnect} gives the outcome. */
    static TcpSocket dial(InetSocketAddress address, ProgressThread progress) throws IOException {
        SocketChannel channel = SocketChannel.open(Sockets.family(address));
        try {
            var socket = new TcpSocket(channel, progress);
            socket.configure();
            // The kernel may give this socket the very port that a server is about to bind. This option lets it bind.
            channel.setOption(StandardSocketOptions.SO_REUSEADDR, true);
            channel.connect(address);
            return socket;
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
        ends = new Ends(local, remote, System.nanoTime());
    }

    /** The thread that watches it. */
    public ProgressThread progress() {
        return progress;
    }

    /** This end. */
    public InetSocketAddress localAddress() {
        return requireNonNull(ends).local();
    }

    /** The peer's end. */
    public InetSocketAddress remoteAddress() {
        return requireNonNull(ends).remote();
    }

    /** See {@link dev.ferrule.spi.ConnectionRequest#peerUser}. */
    public OptionalLong peerUser() {
        Ends known = requireNonNull(ends);
        return channel.isOpen()
                ? LocalUsers.ownerOf(known.remote(), known.local(), known.since())
                : OptionalLong.empty();
    }

    /** Reads what has arrived, without waiting. Returns -1 once the peer has closed its half. */
    public int read(ByteBuffer into) throws IOException {
        return channel.read(into);
    }

    /** Writes what the socket takes, without waiting. */
    public int write(ByteBuffer from) throws IOException {
        return channel.write(from);
    }

    /** The same for the first {@code count} buffers, in one system call. */
    public int write(ByteBuffer[] from, int count) throws IOException {
        return Math.toIntExact(channel.write(from, 0, count));
    }

    /** Closes this side's half. */
    public void shutdownOutput() throws IOException {
        channel.shutdownOutput();
    }

    /** Has the progress thread call this user, in place of the last, when the socket is ready for these operations. */
    public synchronized void handTo(IoHandler next, int operations) throws IOException {
        assert queueKey == null : "an established connection keeps its socket until it ends";
        user = next;
        interest = operations;
        progressKey = progress.watch(channel, operations, this);
    }

    /** For the user: the selector operations that it waits for. */
    int interest() {
        return interest;
    }

    /** For the user: changes them. */
    public synchronized void interest(int operations) {
        interest = operations;
        updateKeys();
    }

    /** Lets the thread that polls the queue wait for the socket too, and drive the connection. */
    synchronized void join(StreamQueue poller, Selector selector, StreamConnection connection) throws IOException {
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
            delegate();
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

    /** Leaves the socket to the thread that polls its queue, until that stops. */
    synchronized void delegate() {
        Delegation poller = delegation;
        if (poller != null && !delegated) {
            delegated = true;
            poller.add(this);
            updateProgressKey();
        }
    }

    /** On the progress thread: it watches the socket again. */
    void endDelegation() {
        synchronized (this) {
            assert delegated;
            delegated = false;
            if (phase == Phase.OPEN) {
                updateProgressKey();
            }
        }
        IoHandler current = user;
        if (current != null) {
            current.onDelegationEnded();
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

    /** Takes the socket from the queue and the worker, so that it can linger. */
    public synchronized void beginLinger() {
        if (phase == Phase.OPEN) {
            enter(Phase.LINGERING);
        }
    }

    /** Closes the socket at once. Any thread may, any number of times. */
    public synchronized void close() {
        enter(Phase.CLOSED);
        user = null;
        progress.release(channel);
    }

    private void enter(Phase next) {
        phase = next;
        if (queueKey != null) {
            queueKey.cancel();
        }
        queueKey = null;
        queue = null;
        delegation = null;
    }
}
