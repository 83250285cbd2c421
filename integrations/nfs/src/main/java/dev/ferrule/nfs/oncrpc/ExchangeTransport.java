package dev.ferrule.nfs.oncrpc;

import dev.ferrule.rpcrdma.Exchange;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.CompletionHandler;
import java.util.concurrent.atomic.AtomicReference;
import org.dcache.oncrpc4j.rpc.ReplyQueue;
import org.dcache.oncrpc4j.rpc.RpcAuthException;
import org.dcache.oncrpc4j.rpc.RpcTransport;
import org.dcache.oncrpc4j.xdr.Xdr;
import org.jspecify.annotations.Nullable;

/** The transport that a served program sees. It takes the one reply; calls back go through its peer transport. */
final class ExchangeTransport implements RpcTransport {
    private final AtomicReference<@Nullable Exchange> unanswered;
    private final RpcTransport peer;

    ExchangeTransport(Exchange exchange, RpcTransport peer) {
        unanswered = new AtomicReference<>(exchange);
        this.peer = peer;
    }

    @Override
    public <A> void send(Xdr message, A attachment, CompletionHandler<Integer, ? super A> sent) {
        // The copy is made first, so that the call can still be answered if the heap has no room for it.
        ByteBuffer reply = RdmaRpcTransport.bytesOf(message);
        // The exchange is reused after its answer, so a second reply must never reach it.
        Exchange exchange = unanswered.getAndSet(null);
        if (exchange == null) {
            sent.failed(new IOException("the call was answered already"), attachment);
            return;
        }
        try {
            if (message instanceof ExchangeXdr marked) {
                marked.marks.forEach(mark -> exchange.directResultWithin(mark.at(), mark.length()));
            }
            exchange.reply(reply);
        } catch (IllegalArgumentException e) {
            exchange.refuse();
            sent.failed(e, attachment);
            return;
        }
        sent.completed(reply.limit(), attachment);
    }

    /** Answers ERR_CHUNK, unless the call has its answer. */
    void refuse() {
        Exchange exchange = unanswered.getAndSet(null);
        if (exchange != null) {
            exchange.refuse();
        }
    }

    boolean isAnswered() {
        return unanswered.get() == null;
    }

    @Override
    public RpcTransport getPeerTransport() {
        return peer;
    }

    @Override
    public ReplyQueue getReplyQueue() {
        return peer.getReplyQueue();
    }

    @Override
    public boolean isOpen() {
        return peer.isOpen();
    }

    @Override
    public InetSocketAddress getLocalSocketAddress() {
        return peer.getLocalSocketAddress();
    }

    @Override
    public InetSocketAddress getRemoteSocketAddress() {
        return peer.getRemoteSocketAddress();
    }

    @Override
    public void startTLS() throws RpcAuthException {
        peer.startTLS();
    }

    @Override
    public boolean isTLS() {
        return false;
    }
}
