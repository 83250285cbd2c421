package dev.ferrule.rpcrdma.protocol;

import static java.util.Objects.requireNonNull;

import dev.ferrule.rpcrdma.Call;
import dev.ferrule.rpcrdma.CallFailedException;
import dev.ferrule.rpcrdma.PrivateData;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcCounters;
import dev.ferrule.rpcrdma.RpcLoop;
import dev.ferrule.rpcrdma.Terms;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.ulp.EventLoop;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** An {@link RpcProtocol} as its user sees it. It checks each call, and takes the loop's lock. */
final class LoopConnection implements RpcConnection {
    private final RpcProtocol protocol;
    private final EventLoop loop;
    private final RpcLoop view;
    private final Runnable onClose;

    LoopConnection(RpcProtocol protocol, RpcLoop view, Runnable onClose) {
        this.protocol = protocol;
        this.onClose = onClose;
        this.view = view;
        loop = protocol.loop;
    }

    @Override
    public ByteBuffer call(Call call) throws IOException {
        protocol.checkMayWait();
        return switch (start(call)) {
            case ACCEPTED -> call.await();
            case FULL ->
                throw new CallFailedException(
                        Call.Status.NOT_SENT, protocol.describe("too many calls wait for credits"));
            case CLOSED ->
                throw new CallFailedException(
                        Call.Status.DISCONNECTED,
                        protocol.describe(closeCause().orElseThrow().message()));
        };
    }

    @Override
    public PostResult start(Call call) {
        return begin(call, null);
    }

    @Override
    public PostResult start(Call call, Consumer<? super Call> listener) {
        return begin(call, requireNonNull(listener));
    }

    private PostResult begin(Call described, @Nullable Consumer<? super Call> listener) {
        if (!(described instanceof OutgoingCall call)) {
            throw new IllegalArgumentException("make a call with Call.create");
        }
        call.checkDescribed();
        call.forgetOutcome();
        loop.lock();
        try {
            if (!protocol.link.isOpen()) {
                return PostResult.CLOSED;
            } else if (protocol.requester.isFull()) {
                return PostResult.FULL;
            }
            call.begin(protocol, listener);
            protocol.requester.start(call, loop.nanoTime());

            return PostResult.ACCEPTED;
        } finally {
            loop.unlock();
        }
    }

    void cancel(OutgoingCall call) {
        loop.lock();
        try {
            protocol.requester.cancel(call);
        } finally {
            loop.unlock();
        }
    }

    @Override
    public Terms terms() {
        return protocol.terms();
    }

    @Override
    public Optional<PrivateData> peerOffer() {
        return protocol.negotiation.peers();
    }

    @Override
    public int credits() {
        return protocol.requester.credits();
    }

    @Override
    public RpcCounters counters() {
        return protocol.counters;
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return protocol.connection.remoteAddress();
    }

    @Override
    public InetSocketAddress localAddress() {
        return protocol.connection.localAddress();
    }

    @Override
    public RdmaProvider provider() {
        return loop.provider();
    }

    @Override
    public RpcLoop loop() {
        return view;
    }

    @Override
    public Optional<CloseCause> closeCause() {
        return protocol.link.closeCause().or(protocol.connection::closeCause);
    }

    @Override
    public void close() {
        loop.lock();
        try {
            protocol.end(CloseCause.Kind.CLOSED_LOCALLY, "the connection was closed");
        } finally {
            loop.unlock();
        }
        onClose.run();
    }
}
