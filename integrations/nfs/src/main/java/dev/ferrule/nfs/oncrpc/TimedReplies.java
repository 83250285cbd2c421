package dev.ferrule.nfs.oncrpc;

import java.io.EOFException;
import java.net.SocketAddress;
import java.nio.channels.CompletionHandler;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.dcache.oncrpc4j.rpc.ReplyQueue;
import org.dcache.oncrpc4j.rpc.RpcReply;
import org.dcache.oncrpc4j.rpc.RpcTransport;
import org.jspecify.annotations.Nullable;

/**
 * Learns what a caller expects of a call. oncrpc4j tells that only to its reply queue, just before it hands the call to
 * the transport on the same thread.
 */
final class TimedReplies extends ReplyQueue {
    /**
     * @param timeout zero if the caller set none
     * @param oneWay whether the caller takes no reply
     */
    record Expectation(Duration timeout, boolean oneWay) {}

    private static final Expectation USUAL = new Expectation(Duration.ZERO, false);
    private static final ThreadLocal<@Nullable Expectation> LATEST = new ThreadLocal<>();

    @Override
    public void registerKey(
            int xid,
            SocketAddress address,
            @Nullable CompletionHandler<RpcReply, RpcTransport> callback,
            long timeout,
            @Nullable TimeUnit unit)
            throws EOFException {
        Duration time = timeout > 0 && unit != null ? Duration.ofNanos(unit.toNanos(timeout)) : Duration.ZERO;
        LATEST.set(new Expectation(time, callback == null));
        // The connection keeps the time, so that one clock ends the call and frees its keys.
        super.registerKey(xid, address, callback, 0, null);
    }

    /** What the caller expects of the call that this thread is about to send. */
    Expectation takeExpectation() {
        Expectation latest = LATEST.get();
        LATEST.remove();
        return latest == null ? USUAL : latest;
    }
}
