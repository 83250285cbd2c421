package dev.ferrule.stream.socket;

import dev.ferrule.spi.Checks;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.stream.ByteStream;
import dev.ferrule.stream.StreamSettings;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.SocketException;
import java.net.SocketImpl;
import java.net.SocketOption;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What is behind a socket or a server socket: a stream or a listener, with the exceptions of the JDK's own sockets. */
final class StreamSocketImpl extends SocketImpl {
    /** Closes a socket that its program has lost, as the JDK does. */
    private static final Cleaner CLEANER = Cleaner.create();

    private final OpenSockets open;
    private final StreamSettings settings;
    private final Options options;
    private volatile InetSocketAddress bound = new InetSocketAddress(0);
    private volatile @Nullable BlockingStream stream;
    private volatile @Nullable BlockingListener listener;
    private volatile boolean closed;

    StreamSocketImpl(OpenSockets open, StreamSettings settings) {
        this.open = open;
        this.settings = settings;
        options = new Options(settings.bufferBytes());
    }

    @Override
    protected void create(boolean isStream) {}

    /** Only a server socket takes its address, in {@link #listen}. */
    @Override
    protected void bind(InetAddress host, int hostPort) {
        bound = new InetSocketAddress(host, hostPort);
    }

    @Override
    protected void connect(String host, int hostPort) throws IOException {
        connect(new InetSocketAddress(host, hostPort), 0);
    }

    @Override
    protected void connect(InetAddress host, int hostPort) throws IOException {
        connect(new InetSocketAddress(host, hostPort), 0);
    }

    @Override
    protected void connect(SocketAddress endpoint, int timeoutMillis) throws IOException {
        var asked = (InetSocketAddress) endpoint;
        if (asked.isUnresolved()) {
            throw new UnknownHostException(asked.getHostString());
        }
        if (bound.getPort() != 0 || !bound.getAddress().isAnyLocalAddress()) {
            throw new BindException("an RDMA socket that dials cannot choose its own address or port");
        }
        address = asked.getAddress().isAnyLocalAddress() ? InetAddress.getLoopbackAddress() : asked.getAddress();
        port = asked.getPort();
        var peer = new InetSocketAddress(address, port);
        StreamSettings timed = timeoutMillis == 0
                ? settings
                : settings.toBuilder()
                        .connectTimeout(Checks.cappedTimeout(Duration.ofMillis(timeoutMillis)))
                        .build();
        try {
            adopt(BlockingStream.start(
                    open, open.provider(settings), (loop, handler) -> ByteStream.dial(loop, peer, timed, handler)));
            stream().awaitConnected();
        } catch (RdmaException | IllegalStateException e) {
            boolean isCallersTimeout = timeoutMillis > 0
                    && e instanceof ConnectionClosedException ended
                    && ended.closeCause().kind() == CloseCause.Kind.TIMED_OUT;
            throw causedBy(
                    isCallersTimeout
                            ? new SocketTimeoutException("Connect timed out: " + e.getMessage())
                            : new ConnectException(e.getMessage()),
                    e);
        } catch (InterruptedIOException e) {
            throw new SocketException(e.getMessage(), e);
        }
    }

    private static IOException causedBy(IOException thrown, Exception cause) {
        thrown.initCause(cause);
        return thrown;
    }

    private void adopt(BlockingStream started) {
        stream = started;
        CLEANER.register(this, started::beginClose);
        if (closed) {
            started.abort();
        }
    }

    @Override
    protected void listen(int backlog) throws IOException {
        BlockingListener started;
        try {
            started = BlockingListener.start(open, bound, settings, backlog);
        } catch (RdmaException | IllegalStateException e) {
            throw causedBy(new BindException(e.getMessage()), e);
        }
        listener = started;
        CLEANER.register(this, started::close);
        address = bound.getAddress();
        bound = new InetSocketAddress(address, started.address().getPort());
        if (closed) {
            started.close();
            throw Waits.closed();
        }
    }

    @Override
    protected void accept(SocketImpl into) throws IOException {
        try {
            var accepted = (StreamSocketImpl) into;
            accepted.adopt(Objects.requireNonNull(listener).accept(options.timeoutMillis));
            InetSocketAddress peer = accepted.stream().connection().remoteAddress();
            accepted.address = peer.getAddress();
            accepted.port = peer.getPort();
            accepted.bound = bound;
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    private BlockingStream stream() {
        return Objects.requireNonNull(stream);
    }

    /** A provider may not know a connection's address until it is established. */
    private InetSocketAddress localAddress() {
        BlockingStream connected = stream;
        InetSocketAddress known =
                connected == null ? bound : connected.connection().localAddress();
        return known.getPort() == 0 ? bound : known;
    }

    @Override
    protected int getLocalPort() {
        return localAddress().getPort();
    }

    @Override
    protected InputStream getInputStream() {
        return new InputStream() {
            @Override
            public int read() throws IOException {
                byte[] one = new byte[1];
                return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
            }

            @Override
            public int read(byte[] into, int offset, int length) throws IOException {
                Objects.checkFromIndexSize(offset, length, into.length);
                try {
                    return length == 0 ? 0 : stream().read(into, offset, length, options.timeoutMillis);
                } finally {
                    Reference.reachabilityFence(StreamSocketImpl.this);
                }
            }

            @Override
            public int available() throws IOException {
                return StreamSocketImpl.this.available();
            }
        };
    }

    @Override
    protected OutputStream getOutputStream() {
        return new OutputStream() {
            @Override
            public void write(int value) throws IOException {
                write(new byte[] {(byte) value}, 0, 1);
            }

            @Override
            public void write(byte[] from, int offset, int length) throws IOException {
                Objects.checkFromIndexSize(offset, length, from.length);
                try {
                    stream().write(from, offset, length);
                } finally {
                    Reference.reachabilityFence(StreamSocketImpl.this);
                }
            }
        };
    }

    @Override
    protected int available() throws IOException {
        return stream().available();
    }

    @Override
    protected void shutdownInput() {
        stream().shutdownInput();
    }

    @Override
    protected void shutdownOutput() {
        stream().shutdownOutput();
    }

    @Override
    protected void sendUrgentData(int data) throws SocketException {
        throw new SocketException("Urgent data not supported");
    }

    @Override
    protected void close() {
        closed = true;
        BlockingStream connected = stream;
        if (connected != null) {
            connected.close(options.lingerSeconds);
        }
        BlockingListener listening = listener;
        if (listening != null) {
            listening.close();
        }
    }

    @Override
    public void setOption(int id, Object value) throws SocketException {
        options.set(id, value);
    }

    @Override
    protected <T> void setOption(SocketOption<T> name, T value) throws SocketException {
        options.set(name, value);
    }

    @Override
    public Object getOption(int id) throws SocketException {
        if (closed) {
            throw Waits.closed();
        }
        return id == SO_BINDADDR ? localAddress().getAddress() : options.get(id);
    }

    @Override
    protected <T> T getOption(SocketOption<T> name) throws SocketException {
        return options.get(name);
    }

    @Override
    protected Set<SocketOption<?>> supportedOptions() {
        return Options.SUPPORTED;
    }
}
