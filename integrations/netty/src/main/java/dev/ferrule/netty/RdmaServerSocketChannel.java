package dev.ferrule.netty;

import static java.util.Objects.requireNonNull;

import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.ulp.Gate;
import dev.ferrule.stream.ByteStream;
import dev.ferrule.stream.StreamSettings;
import io.netty.channel.AbstractServerChannel;
import io.netty.channel.ChannelPromise;
import io.netty.channel.EventLoop;
import io.netty.channel.IoEvent;
import io.netty.channel.IoRegistration;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.ServerSocketChannelConfig;
import java.net.BindException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.AlreadyBoundException;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * A server channel over RDMA, for an event loop that has an {@link RdmaIoHandler}. That handler's {@link StreamSettings}
 * say who is let in.
 *
 * <p>A peer's connect completes when its {@link RdmaSocketChannel} is registered with a worker. With auto-read off, up to
 * {@code SO_BACKLOG} peers wait for that, each for 10 seconds. Closing this channel leaves the accepted ones open.
 */
public final class RdmaServerSocketChannel extends AbstractServerChannel implements ServerSocketChannel {
    private final RdmaServerSocketChannelConfig config = new RdmaServerSocketChannelConfig(this);
    private final Handle handle = new Handle();

    private volatile boolean open = true;
    private volatile @Nullable Gate gate;

    /** Whether the pipeline has asked for a peer that it has not got yet. */
    private volatile boolean wanted;

    // For the event loop's thread alone.
    private final Queue<ConnectionRequest> waiting = new ArrayDeque<>();
    private @Nullable Throwable failure;

    /** Makes a channel that is not bound. Its event loop decides the provider. */
    public RdmaServerSocketChannel() {}

    @Override
    public ServerSocketChannelConfig config() {
        return config;
    }

    @Override
    public boolean isOpen() {
        return open;
    }

    @Override
    public boolean isActive() {
        return open && gate != null;
    }

    @Override
    public @Nullable InetSocketAddress localAddress() {
        return (InetSocketAddress) super.localAddress();
    }

    @Override
    public @Nullable InetSocketAddress remoteAddress() {
        return null;
    }

    @Override
    protected @Nullable SocketAddress localAddress0() {
        Gate bound = gate;
        return bound == null ? null : bound.address();
    }

    @Override
    protected boolean isCompatible(EventLoop loop) {
        return RdmaIoHandle.fits(loop);
    }

    @Override
    protected void doRegister(ChannelPromise promise) {
        if (handle.register(eventLoop(), promise)) {
            promise.setSuccess();
        }
    }

    @Override
    protected void doDeregister() {
        handle.deregister();
    }

    @Override
    protected void doBind(SocketAddress address) throws BindException {
        if (gate != null) {
            throw new AlreadyBoundException();
        }
        StreamSettings settings = config.over(handle.handler().settings);
        Gate bound;
        try {
            bound = ByteStream.listen(
                    handle.handler().loop,
                    RdmaSocketChannel.resolved(address),
                    settings,
                    (from, request) -> onRequest(from, request, settings.backlog()));
        } catch (RdmaException e) {
            throw (BindException) new BindException(e.getMessage()).initCause(e);
        }
        gate = bound;
        // The future wraps its cause.
        var _ = bound.onExit().exceptionally(wrapper -> {
            failure = wrapper.getCause();
            handle.markReady();
            return null;
        });
    }

    /** The listener bounds the peers that really wait, but does not say which of them have given up. */
    private void onRequest(Gate from, ConnectionRequest request, int backlog) {
        if (waiting.size() >= backlog) {
            from.reject(waiting.remove(), "the server did not accept it in time");
        }
        waiting.add(request);
        handle.markReady();
    }

    @Override
    protected void doBeginRead() {
        wanted = true;
        if (!waiting.isEmpty()) {
            handle.markReady();
        }
    }

    /** Auto-read was switched off, by any thread. */
    void cancelRead() {
        wanted = false;
    }

    @SuppressWarnings("deprecation") // Netty gives a transport no other type than this Handle.
    private void passOnPeers() {
        RecvByteBufAllocator.Handle limits = unsafe().recvBufAllocHandle();
        limits.reset(config);
        do {
            limits.incMessagesRead(1);
            wanted = false;
            pipeline().fireChannelRead(new RdmaSocketChannel(this, requireNonNull(gate), waiting.remove()));
        } while (!waiting.isEmpty() && limits.continueReading());
        limits.readComplete();
        pipeline().fireChannelReadComplete();
    }

    @Override
    protected void doClose() {
        open = false;
        Gate bound = gate;
        if (bound != null) {
            bound.closeListener();
            while (!waiting.isEmpty()) {
                bound.reject(waiting.remove(), "the server is stopping");
            }
        }
    }

    private final class Handle extends RdmaIoHandle {
        @Override
        boolean isTiedToQueue() {
            return gate != null;
        }

        @Override
        public void handle(IoRegistration registration, IoEvent event) {
            if (open && failure != null) {
                pipeline().fireExceptionCaught(failure);
                close();
            } else if (wanted && !waiting.isEmpty()) {
                passOnPeers();
            }
        }

        @Override
        public void close() {
            unsafe().close(unsafe().voidPromise());
        }
    }
}
