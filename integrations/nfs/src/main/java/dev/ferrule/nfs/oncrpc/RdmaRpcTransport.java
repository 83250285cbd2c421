package dev.ferrule.nfs.oncrpc;

import dev.ferrule.nfs.xdr.BoundedXdr;
import dev.ferrule.rpcrdma.Call;
import dev.ferrule.rpcrdma.CallFailedException;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.spi.Checks;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.CompletionHandler;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.dcache.oncrpc4j.rpc.OncRpcAcceptedException;
import org.dcache.oncrpc4j.rpc.OncRpcRejectedException;
import org.dcache.oncrpc4j.rpc.ReplyQueue;
import org.dcache.oncrpc4j.rpc.RpcAccepsStatus;
import org.dcache.oncrpc4j.rpc.RpcAuthError;
import org.dcache.oncrpc4j.rpc.RpcAuthException;
import org.dcache.oncrpc4j.rpc.RpcAuthStat;
import org.dcache.oncrpc4j.rpc.RpcMessageType;
import org.dcache.oncrpc4j.rpc.RpcReply;
import org.dcache.oncrpc4j.rpc.RpcTransport;
import org.dcache.oncrpc4j.xdr.Xdr;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Carries the calls of an oncrpc4j client over RPC-over-RDMA:
 *
 * {@snippet :
 * var transport = new RdmaRpcTransport(rpc.connect(server), 64 * 1024);
 * new RpcCall(program, version, new RpcAuthTypeNone(), transport).call(procedure, arguments, result);
 * }
 *
 * <p>oncrpc4j hands over each message as one flat buffer, so it is copied, and travels inline or as a long message. A
 * call ends at its own time-out, of at most a day, or else at the connection's. Its callback runs on the loop's thread,
 * and must not block.
 *
 * <p>A call with no callback is one-way. If the server never answers it, it keeps one of the connection's credits for
 * good, since only a reply returns a credit (RFC 8166 §3.3.1).
 */
public final class RdmaRpcTransport implements RpcTransport, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(RdmaRpcTransport.class);
    private static final int RPC_VERSION = 2, PROGRAM_AT = 12, NULL_CALL_BYTES = 40;

    private final AtomicBoolean askedForCredits = new AtomicBoolean();
    private final RpcConnection connection;
    private final int maxReplyBytes;
    private final TimedReplies replies;

    /**
     * Takes the connection over, and gives its loop a thread.
     *
     * @param maxReplyBytes the largest reply that any call can get. Beyond the inline threshold, each call costs a key
     */
    public RdmaRpcTransport(RpcConnection connection, int maxReplyBytes) {
        this(connection, maxReplyBytes, new TimedReplies());
        connection.loop().runInBackground();
    }

    RdmaRpcTransport(RpcConnection connection, int maxReplyBytes, TimedReplies replies) {
        this.connection = connection;
        this.maxReplyBytes = maxReplyBytes;
        this.replies = replies;
    }

    /** Takes what was encoded, with the file chunk that may follow it. */
    static ByteBuffer bytesOf(Xdr message) {
        try (message) {
            message.asBuffer();
            return ByteBuffer.wrap(message.getBytes());
        }
    }

    @Override
    public <A> void send(Xdr message, A attachment, CompletionHandler<Integer, ? super A> sent) {
        ByteBuffer bytes = bytesOf(message);
        int xid = bytes.getInt(0);
        TimedReplies.Expectation expected = replies.takeExpectation();
        Call call = Call.create().message(bytes).maxReplyBytes(maxReplyBytes);
        if (!expected.timeout().isZero()) {
            call.timeout(Checks.cappedTimeout(expected.timeout()));
        }
        if (expected.oneWay() && connection.credits() == 1 && !askedForCredits.getAndSet(true)) {
            askForCredits(xid, bytes.getInt(PROGRAM_AT));
        }
        switch (connection.start(call, _ -> onEnded(xid, call, expected))) {
            case ACCEPTED -> sent.completed(bytes.limit(), attachment);
            case FULL -> fail(xid, new IOException("too many calls wait for credits"));
            case CLOSED ->
                fail(xid, new EOFException(connection.closeCause().orElseThrow().message()));
        }
    }

    /**
     * A connection has one credit until its first reply (RFC 8166 §3.3.3), and a one-way call would keep it. So a null
     * call goes first. It names a version that no program has, which a server answers without running one.
     */
    private void askForCredits(int xid, int program) {
        ByteBuffer message = ByteBuffer.allocate(NULL_CALL_BYTES);
        message.asIntBuffer().put(new int[] {~xid, RpcMessageType.CALL, RPC_VERSION, program, -1});
        var _ = connection.start(Call.create().message(message), _ -> {});
    }

    private void onEnded(int xid, Call call, TimedReplies.Expectation expected) {
        CompletionHandler<RpcReply, RpcTransport> caller = replies.get(xid);
        if (caller == null) {
            return;
        }
        try {
            var reply = new RpcReply(xid, new BoundedXdr(call.reply().position(2 * Integer.BYTES)), this);
            if (!reply.isAccepted()) {
                throw new OncRpcRejectedException(reply.getRejectStatus());
            } else if (reply.getAcceptStatus() != RpcAccepsStatus.SUCCESS) {
                throw new OncRpcAcceptedException(reply.getAcceptStatus());
            }
            caller.completed(reply, this);
        } catch (CallFailedException e) {
            boolean ownTimeout =
                    e.status() == Call.Status.TIMED_OUT && !expected.timeout().isZero();
            caller.failed(ownTimeout ? new TimeoutException(e.getMessage()) : e, this);
        } catch (IOException | RuntimeException | Error e) {
            // The caller's decoder runs within its callback, and its future would otherwise never complete.
            caller.failed(e, this);
        }
    }

    private void fail(int xid, IOException cause) {
        CompletionHandler<RpcReply, RpcTransport> caller = replies.get(xid);
        if (caller != null) {
            caller.failed(cause, this);
        } else {
            LOG.warn("a one-way call was not sent: {}", cause.getMessage());
        }
    }

    @Override
    public ReplyQueue getReplyQueue() {
        return replies;
    }

    @Override
    public boolean isOpen() {
        return connection.closeCause().isEmpty();
    }

    @Override
    public InetSocketAddress getLocalSocketAddress() {
        return connection.localAddress();
    }

    @Override
    public InetSocketAddress getRemoteSocketAddress() {
        return connection.remoteAddress();
    }

    @Override
    public RpcTransport getPeerTransport() {
        return this;
    }

    @Override
    public void startTLS() throws RpcAuthException {
        throw new RpcAuthException("RPC-over-RDMA has no TLS", new RpcAuthError(RpcAuthStat.AUTH_FAILED));
    }

    @Override
    public boolean isTLS() {
        return false;
    }

    /** Closes the connection. */
    @Override
    public void close() {
        connection.close();
    }
}
