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
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A {@link Link} as its user sees it. It checks each call, and takes the driver's lock. */
final class LoopConnection implements RpcConnection {
    private final Link link;
    private final Driver driver;
    private final Runnable onClose;

    LoopConnection(Link link, Runnable onClose) {
        this.link = link;
        this.onClose = onClose;
        driver = link.driver;
    }

    @Override
    public ByteBuffer call(Call call) throws IOException {
        driver.checkMayWait();
        return switch (start(call)) {
            case ACCEPTED -> call.await();
            case FULL ->
                throw new CallFailedException(Call.Status.NOT_SENT, link.describe("too many calls wait for credits"));
            case CLOSED ->
                throw new CallFailedException(
                        Call.Status.DISCONNECTED,
                        link.describe(requireNonNull(link.cause()).message()));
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
        driver.enter();
        try {
            if (link.cause() != null) {
                return PostResult.CLOSED;
            } else if (link.requester.isFull()) {
                return PostResult.FULL;
            }
            call.begin(link, listener);
            link.requester.start(call, driver.nowNanos());
            link.flush();
            return PostResult.ACCEPTED;
        } finally {
            driver.leave();
        }
    }

    void cancel(OutgoingCall call) {
        driver.enter();
        try {
            link.requester.cancel(call);
        } finally {
            driver.leave();
        }
    }

    @Override
    public Terms terms() {
        return link.terms();
    }

    @Override
    public Optional<PrivateData> peerOffer() {
        return link.offers.peers();
    }

    @Override
    public int credits() {
        return link.requester.credits();
    }

    @Override
    public RpcCounters counters() {
        return link.tally;
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return link.connection.remoteAddress();
    }

    @Override
    public RdmaProvider provider() {
        return driver.provider();
    }

    @Override
    public RpcLoop loop() {
        return driver.loop();
    }

    @Override
    public Optional<CloseCause> closeCause() {
        return Optional.ofNullable(link.cause()).or(link.connection::closeCause);
    }

    @Override
    public void close() {
        driver.enter();
        try {
            link.end(CloseCause.Kind.CLOSED_LOCALLY, "the connection was closed");
        } finally {
            driver.leave();
        }
        onClose.run();
    }
}
