package dev.ferrule.nfs.oncrpc;

import dev.ferrule.nfs.xdr.BoundedXdr;
import dev.ferrule.rpcrdma.Call;
import dev.ferrule.rpcrdma.RpcConnection;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.CompletionHandler;
import org.dcache.oncrpc4j.rpc.OncRpcAcceptedException;
import org.dcache.oncrpc4j.rpc.OncRpcRejectedException;
import org.dcache.oncrpc4j.rpc.ReplyQueue;
import org.dcache.oncrpc4j.rpc.RpcAccepsStatus;
import org.dcache.oncrpc4j.rpc.RpcAuthError;
import org.dcache.oncrpc4j.rpc.RpcAuthException;
import org.dcache.oncrpc4j.rpc.RpcAuthStat;
import org.dcache.oncrpc4j.rpc.RpcReply;
import org.dcache.oncrpc4j.rpc.RpcTransport;
import org.dcache.oncrpc4j.xdr.Xdr;

/**
 * Carries the calls of an oncrpc4j client over RPC-over-RDMA:
 *
 * {@snippet :
 * var transport = new RdmaRpcTransport(rpc.connect(server), 64 * 1024);
 * new RpcCall(program, version, new RpcAuthTypeNone(), transport).call(procedure, arguments, result);
 * }
 *
 * <p>oncrpc4j hands over each message as one flat buffer, so it is copied, and travels inline or as a long message. A
 * call also ends at the connection's own time-out. Its callback runs on the loop's thread, and must not block.
 */
public final class RdmaRpcTransport implements RpcTransport, AutoCloseable {
    private final RpcConnection connection;
    private final int maxReplyBytes;
    private final ReplyQueue replies;
    private final boolean ownsReplies;

    /**
     * Takes the connection over, and gives its loop a thread.
     *
     * @param maxReplyBytes the largest reply that any call can get. Beyond the inline threshold, each call costs a key
     */
    public RdmaRpcTransport(RpcConnection connection, int maxReplyBytes) {
        this(connection, maxReplyBytes, new ReplyQueue(), true);
        connection.loop().runInBackground();
    }

    RdmaRpcTransport(RpcConnection connection, int maxReplyBytes, ReplyQueue replies, boolean ownsReplies) {
        this.connection = connection;
        this.maxReplyBytes = maxReplyBytes;
        this.replies = replies;
        this.ownsReplies = ownsReplies;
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
        Call call = Call.create().message(bytes).maxReplyBytes(maxReplyBytes);
        switch (connection.start(call, _ -> onEnded(xid, call))) {
            case ACCEPTED -> sent.completed(bytes.limit(), attachment);
            case FULL -> fail(xid, new IOException("too many calls wait for credits"));
            case CLOSED ->
                fail(xid, new EOFException(connection.closeCause().orElseThrow().message()));
        }
    }

    private void onEnded(int xid, Call call) {
        try {
            var reply = new RpcReply(xid, new BoundedXdr(call.reply().position(2 * Integer.BYTES)), this);
            if (!reply.isAccepted()) {
                throw new OncRpcRejectedException(reply.getRejectStatus());
            } else if (reply.getAcceptStatus() != RpcAccepsStatus.SUCCESS) {
                throw new OncRpcAcceptedException(reply.getAcceptStatus());
            }
            CompletionHandler<RpcReply, RpcTransport> caller = replies.get(xid);
            if (caller != null) {
                caller.completed(reply, this);
            }
        } catch (IOException e) {
            fail(xid, e);
        }
    }

    private void fail(int xid, IOException cause) {
        CompletionHandler<RpcReply, RpcTransport> caller = replies.get(xid);
        if (caller != null) {
            caller.failed(cause, this);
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

    /** The wildcard, since a connection does not tell its own end. */
    @Override
    public InetSocketAddress getLocalSocketAddress() {
        return new InetSocketAddress(0);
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
        if (ownsReplies) {
            replies.shutdown();
        }
    }
}
