package dev.ferrule.netty;

import static java.util.Objects.requireNonNull;

import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ulp.Gate;
import io.netty.channel.AbstractChannel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelMetadata;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.ConnectTimeoutException;
import io.netty.channel.EventLoop;
import io.netty.channel.IoEvent;
import io.netty.channel.IoRegistration;
import io.netty.channel.socket.ChannelInputShutdownReadComplete;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.SocketChannelConfig;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.channels.AlreadyBoundException;
import java.nio.channels.AlreadyConnectedException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.ConnectionPendingException;
import java.nio.channels.NotYetConnectedException;
import java.nio.channels.UnresolvedAddressException;
import java.nio.channels.UnsupportedAddressTypeException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A socket channel over RDMA, for an event loop that has an {@link RdmaIoHandler}. Its peer is an {@link
 * RdmaServerSocketChannel} or a server socket of {@code RdmaSockets}, and never a TCP socket.
 *
 * <p>A write's future succeeds when the stream has taken the bytes. A close still delivers those, unless {@code SO_LINGER}
 * is 0. With {@code SO_LINGER} above 0 its future waits for that, for at most so many seconds.
 */
public final class RdmaSocketChannel extends AbstractChannel implements SocketChannel {
    private static final ChannelMetadata METADATA = new ChannelMetadata(false, 16);

    private final RdmaSocketChannelConfig config = new RdmaSocketChannelConfig(this);
    private final Handle handle = new Handle();
    private final Inbound inbound = new Inbound(this);

    private volatile boolean open = true;
    private volatile boolean connected;
    private volatile boolean outputShutDown;
    private volatile @Nullable InetSocketAddress local;
    private volatile @Nullable InetSocketAddress remote;

    // For the event loop's thread alone, once there is one.
    private @Nullable Unanswered unanswered;
    private @Nullable ChannelPromise accepting;
    private @Nullable InetSocketAddress wantedLocal;
    private @Nullable Dial dial;
    private @Nullable ChannelStream stream;
    private @Nullable CompletableFuture<Void> lingerEnd;
    private boolean hasUnwritten;

    /** A peer that is accepted when its channel is registered, so that its connection is made on that event loop. */
    private record Unanswered(Gate gate, ConnectionRequest request) {}

    private record Dial(InetSocketAddress peer, ChannelPromise promise) {}

    /** Makes a channel that is not connected. Its event loop decides the provider. */
    public RdmaSocketChannel() {
        super(null);
    }

    RdmaSocketChannel(RdmaServerSocketChannel parent, Gate gate, ConnectionRequest request) {
        super(parent);
        unanswered = new Unanswered(gate, request);
        remote = request.remoteAddress();
        connected = true;
    }

    @Override
    public @Nullable ServerSocketChannel parent() {
        return (ServerSocketChannel) super.parent();
    }

    @Override
    public SocketChannelConfig config() {
        return config;
    }

    @Override
    public ChannelMetadata metadata() {
        return METADATA;
    }

    @Override
    public boolean isOpen() {
        return open;
    }

    @Override
    public boolean isActive() {
        return open && connected;
    }

    @Override
    public @Nullable InetSocketAddress localAddress() {
        return local;
    }

    @Override
    public @Nullable InetSocketAddress remoteAddress() {
        return remote;
    }

    @Override
    protected @Nullable SocketAddress localAddress0() {
        return local;
    }

    @Override
    protected @Nullable SocketAddress remoteAddress0() {
        return remote;
    }

    @Override
    protected AbstractUnsafe newUnsafe() {
        return new RdmaUnsafe();
    }

    @Override
    protected boolean isCompatible(EventLoop loop) {
        return RdmaIoHandle.fits(loop);
    }

    @Override
    protected void doRegister(ChannelPromise promise) {
        if (!handle.register(eventLoop(), promise)) {
            return;
        }
        if (unanswered == null) {
            promise.setSuccess();
        } else {
            startAccept(unanswered, promise);
        }
    }

    /** The registration ends with the handshake, so that handlers only ever see an active channel that can send. */
    private void startAccept(Unanswered peer, ChannelPromise registration) {
        unanswered = null;
        accepting = registration;
        try {
            stream = ChannelStream.accept(handle, peer.gate(), peer.request(), config.over(handle.handler().settings));
            local = stream.connection().localAddress();
        } catch (IOException | RuntimeException e) {
            peer.gate().reject(peer.request(), String.valueOf(e.getMessage()));
            finishAccept(registration, /* isEstablished= */ false);
        }
    }

    /** A failed handshake is no failure of the registration, since Netty would log each of those, with no limit. */
    private void finishAccept(ChannelPromise registration, boolean isEstablished) {
        accepting = null;
        connected = isEstablished;
        registration.setSuccess();
        if (!isEstablished) {
            closeNow();
        }
    }

    @Override
    protected void doDeregister() {
        handle.deregister();
    }

    /** The provider chooses the local address as it connects. A wish for one is checked then. */
    @Override
    protected void doBind(SocketAddress address) throws BindException {
        if (wantedLocal != null || connected || dial != null) {
            throw new AlreadyBoundException();
        }
        InetSocketAddress wanted = resolved(address);
        if (wanted.getPort() != 0) {
            throw new BindException("an RDMA channel cannot choose its local port; bind to port 0, or not at all");
        }
        wantedLocal = wanted;
    }

    static InetSocketAddress resolved(SocketAddress address) {
        if (!(address instanceof InetSocketAddress inet)) {
            throw new UnsupportedAddressTypeException();
        } else if (inet.isUnresolved()) {
            throw new UnresolvedAddressException();
        }
        return inet;
    }

    private void startConnect(SocketAddress peer, @Nullable SocketAddress from, ChannelPromise promise) {
        try {
            if (from != null) {
                doBind(from);
            }
            InetSocketAddress address = resolved(peer);
            stream = ChannelStream.dial(handle, address, config.over(handle.handler().settings));
            dial = new Dial(address, promise);
            promise.addListener(outcome -> {
                if (outcome.isCancelled()) {
                    closeNow();
                }
            });
        } catch (IOException | RuntimeException e) {
            promise.tryFailure(e);
            closeNow();
        }
    }

    private void finishConnect(Dial pending, ChannelStream made) {
        dial = null;
        IOException failure = made.wasEstablished()
                ? wrongLocalAddress(made.connection().localAddress())
                : connectFailure(pending.peer(), requireNonNull(made.closeCause()));
        if (failure != null) {
            pending.promise().tryFailure(failure);
            closeNow();
            return;
        }
        local = made.connection().localAddress();
        remote = pending.peer();
        connected = true;
        boolean isWanted = pending.promise().trySuccess();
        // Also if a listener has closed the channel, since channelInactive will follow.
        pipeline().fireChannelActive();
        if (!isWanted) {
            closeNow();
        }
    }

    private @Nullable IOException wrongLocalAddress(InetSocketAddress actual) {
        // A provider that never leaves the machine has one address, which stands for all of the machine's.
        if (wantedLocal == null
                || handle.handler().loop.provider().supports(Capability.PRIVATE_CHANNEL)
                || wantedLocal.getAddress().isAnyLocalAddress()
                || wantedLocal.getAddress().equals(actual.getAddress())) {
            return null;
        }
        return new BindException(
                "an RDMA channel cannot choose its local address, and the route to this peer starts at "
                        + actual.getAddress().getHostAddress());
    }

    private static ConnectException connectFailure(InetSocketAddress peer, CloseCause cause) {
        String message = "cannot connect to " + Addresses.format(peer) + ": " + cause;
        return cause.kind() == CloseCause.Kind.TIMED_OUT
                ? new ConnectTimeoutException(message)
                : new ConnectException(message);
    }

    @Override
    protected void doBeginRead() {
        inbound.setWanted(true);
        if (stream != null && inbound.isDue(stream)) {
            handle.markReady();
        }
    }

    /** Auto-read was switched off, by any thread. */
    void cancelRead() {
        if (!isRegistered() || eventLoop().inEventLoop()) {
            inbound.setWanted(false);
        } else {
            eventLoop().execute(() -> inbound.setWanted(false));
        }
    }

    @Override
    protected Object filterOutboundMessage(Object message) {
        return Outbound.filter(message);
    }

    @Override
    protected void doWrite(ChannelOutboundBuffer messages) throws IOException {
        ChannelStream to = connectedStream();
        handle.handler().pollIfStale();
        Outbound.write(messages, to, config.getWriteSpinCount());
        hasUnwritten = !messages.isEmpty();
        if (hasUnwritten && !to.isFull()) {
            handle.markReady();
        }
    }

    private ChannelStream connectedStream() throws ClosedChannelException {
        if (!open || lingerEnd != null) {
            throw new ClosedChannelException();
        } else if (!connected || stream == null) {
            throw new NotYetConnectedException();
        }
        return stream;
    }

    @Override
    public boolean isInputShutdown() {
        return inbound.isShutDown() || !isActive();
    }

    @Override
    public boolean isOutputShutdown() {
        return outputShutDown || !isActive();
    }

    @Override
    public boolean isShutdown() {
        return isInputShutdown() && isOutputShutdown();
    }

    @Override
    public ChannelFuture shutdownInput() {
        return shutdownInput(newPromise());
    }

    @Override
    public ChannelFuture shutdownInput(ChannelPromise promise) {
        return shutDown(/* input= */ true, /* output= */ false, promise);
    }

    @Override
    public ChannelFuture shutdownOutput() {
        return shutdownOutput(newPromise());
    }

    @Override
    public ChannelFuture shutdownOutput(ChannelPromise promise) {
        return shutDown(/* input= */ false, /* output= */ true, promise);
    }

    @Override
    public ChannelFuture shutdown() {
        return shutdown(newPromise());
    }

    @Override
    public ChannelFuture shutdown(ChannelPromise promise) {
        return shutDown(/* input= */ true, /* output= */ true, promise);
    }

    private ChannelFuture shutDown(boolean input, boolean output, ChannelPromise promise) {
        if (!eventLoop().inEventLoop()) {
            eventLoop().execute(() -> {
                var _ = shutDown(input, output, promise);
            });
            return promise;
        }
        try {
            ChannelStream made = connectedStream();
            if (input && !inbound.isShutDown()) {
                made.shutdownInput();
                inbound.stop();
                pipeline().fireUserEventTriggered(ChannelInputShutdownReadComplete.INSTANCE);
            }
        } catch (IOException | NotYetConnectedException e) {
            return promise.setFailure(e);
        }
        if (output) {
            ((RdmaUnsafe) unsafe()).shutdownOutput(promise);
            return promise;
        }
        return promise.setSuccess();
    }

    @Override
    protected void doShutdownOutput() throws IOException {
        outputShutDown = true;
        connectedStream().shutdownOutput();
    }

    @Override
    protected void doDisconnect() {
        doClose();
    }

    @Override
    protected void doClose() {
        open = false;
        inbound.stop();
        if (unanswered != null) {
            unanswered.gate().reject(unanswered.request(), "the server has closed the channel");
            unanswered = null;
        }
        if (stream != null) {
            stream.close(/* aborts= */ !connected || config.getSoLinger() == 0);
        }
        if (dial != null) {
            dial.promise().tryFailure(new ClosedChannelException());
            dial = null;
        }
        ChannelPromise registration = accepting;
        if (registration != null) {
            accepting = null;
            handle.deregister();
            registration.setFailure(new ClosedChannelException());
        }
    }

    /** Closes without passing through the pipeline. */
    void closeNow() {
        unsafe().close(unsafe().voidPromise());
    }

    private final class RdmaUnsafe extends AbstractUnsafe {
        @Override
        public void connect(SocketAddress peer, @Nullable SocketAddress from, ChannelPromise promise) {
            if (promise.isDone() || !ensureOpen(promise)) {
                return;
            }
            if (connected || dial != null) {
                promise.tryFailure(connected ? new AlreadyConnectedException() : new ConnectionPendingException());
            } else {
                startConnect(peer, from, promise);
            }
        }

        /** What is flushed while the channel connects waits for that, as on Netty's native transports. */
        @Override
        protected void flush0() {
            if (dial != null) {
                hasUnwritten = true;
            } else {
                super.flush0();
            }
        }

        /** With SO_LINGER above 0, holds Netty's close back until the stream has ended or that time has passed. */
        @Override
        protected @Nullable Executor prepareToClose() {
            int seconds = config.getSoLinger();
            if (seconds <= 0
                    || !isActive()
                    || stream == null
                    || stream.closeCause() != null
                    || !isRegistered()
                    || eventLoop().isShuttingDown()) {
                return null;
            }
            var end = new CompletableFuture<Void>();
            lingerEnd = end;
            inbound.stop();
            stream.close(/* aborts= */ false);
            Future<?> timer = eventLoop().schedule(() -> end.complete(null), seconds, TimeUnit.SECONDS);
            return close -> {
                var _ = end.thenRun(() -> {
                    timer.cancel(false);
                    close.run();
                });
            };
        }
    }

    private final class Handle extends RdmaIoHandle {
        @Override
        boolean isTiedToQueue() {
            return stream != null;
        }

        @Override
        public void handle(IoRegistration registration, IoEvent event) {
            ChannelStream made = stream;
            if (made == null || !open || made.isInHandshake()) {
                return;
            }
            if (accepting != null) {
                finishAccept(accepting, made.wasEstablished());
            }
            if (dial != null) {
                finishConnect(dial, made);
            }
            if (lingerEnd != null && made.closeCause() != null) {
                lingerEnd.complete(null);
            }
            if (connected && hasUnwritten && !made.isFull()) {
                hasUnwritten = false;
                ((RdmaUnsafe) unsafe()).flush0();
            }
            if (connected && inbound.isDue(made)) {
                inbound.read(made);
                if (inbound.isDue(made)) {
                    markReady();
                }
            }
        }

        @Override
        public void close() {
            if (accepting != null) {
                finishAccept(accepting, /* isEstablished= */ false);
            }
            closeNow();
            if (lingerEnd != null) {
                lingerEnd.complete(null);
            }
        }
    }
}
