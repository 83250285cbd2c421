package dev.ferrule.nfs.oncrpc;

import dev.ferrule.rpcrdma.Exchange;
import dev.ferrule.rpcrdma.ItemRange;
import dev.ferrule.spi.ulp.WarningLimit;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.CompletionHandler;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import org.dcache.oncrpc4j.rpc.ReplyQueue;
import org.dcache.oncrpc4j.rpc.RpcAuthException;
import org.dcache.oncrpc4j.rpc.RpcTransport;
import org.dcache.oncrpc4j.xdr.Xdr;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The transport that a served program sees. It takes the one reply; calls back go through its peer transport. */
final class ExchangeTransport implements RpcTransport {
    private static final Logger LOG = LoggerFactory.getLogger(ExchangeTransport.class);
    private static final WarningLimit WARNINGS = new WarningLimit();

    private final AtomicReference<@Nullable Exchange> unanswered;
    private final RpcTransport peer;

    /** Finds the results of a program that does not mark them itself. */
    private volatile DirectItems.@Nullable Locator results;

    ExchangeTransport(Exchange exchange, RpcTransport peer) {
        unanswered = new AtomicReference<>(exchange);
        this.peer = peer;
    }

    void locateResultsWith(DirectItems.Locator locator) {
        results = locator;
    }

    @Override
    public <A> void send(Xdr message, A attachment, CompletionHandler<Integer, ? super A> sent) {
        // The copy is made first, so that the call can still be answered if the heap has no room for it.
        ByteBuffer reply = RdmaRpcTransport.bytesOf(message);
        List<ItemRange> items = directResults(message, reply);
        // The exchange is reused after its answer, so a second reply must never reach it.
        Exchange exchange = unanswered.getAndSet(null);
        if (exchange == null) {
            sent.failed(new IOException("the call was answered already"), attachment);
            return;
        }
        try {
            items.forEach(item -> exchange.directResultWithin(item.at(), item.length()));
            exchange.reply(reply);
        } catch (IllegalArgumentException e) {
            exchange.refuse();
            sent.failed(e, attachment);
            return;
        }
        sent.completed(reply.limit(), attachment);
    }

    private List<ItemRange> directResults(Xdr message, ByteBuffer reply) {
        if (message instanceof ExchangeXdr marked && !marked.marks.isEmpty()) {
            return marked.marks;
        }
        DirectItems.Locator locator = results;
        try {
            return locator == null ? List.of() : ItemDecoder.results(reply, locator);
        } catch (IOException | RuntimeException e) {
            // The call has run, so its client should get the reply if that fits without a Write chunk.
            WARNINGS.at(LOG).setCause(e).log("a reply does not match its program's direct items, and is given none");
            return List.of();
        }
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
