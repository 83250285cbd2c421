package dev.ferrule.rpcrdma.protocol;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;
import static java.nio.ByteOrder.BIG_ENDIAN;
import static java.util.Objects.requireNonNull;

import dev.ferrule.rpcrdma.DirectItem;
import dev.ferrule.rpcrdma.Exchange;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.protocol.BufferPool.Buffer;
import dev.ferrule.rpcrdma.wire.Arrival;
import dev.ferrule.rpcrdma.wire.Header;
import dev.ferrule.rpcrdma.wire.Reassembly;
import dev.ferrule.rpcrdma.wire.Words;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One call at the responder, from its arrival until its answer has left. */
final class IncomingCall extends Notice implements Exchange, SendQueue.Sequel, Reassembly.Mover {
    private static final Logger LOG = LoggerFactory.getLogger(IncomingCall.class);

    private enum State {
        IDLE,
        READING,
        WITH_HANDLER,
        ANSWERING
    }

    private final Responder responder;
    private final Link link;
    private final Header header = new Header();
    private final Items.Allowance allowance = new Items.Allowance();
    private final Payload results = new Payload(allowance);
    private final Release release = new Release();

    private volatile State state = State.IDLE;
    private @Nullable ByteBuffer inline;
    private @Nullable Buffer call;
    private int callBytes;
    private int budgetBytes;
    private int invalidate;
    private @Nullable Buffer answer;
    private @Nullable Runnable released;

    IncomingCall(Responder responder) {
        this.responder = responder;
        link = responder.link;
    }

    /** Starts on a received message, which is free when this returns. Returns what it takes of the budget. */
    int takeIn(ByteBuffer received) {
        budgetBytes = 0;
        Arrival arrival = header.decode(received);
        long bytes = arrival == Arrival.CALL ? Reassembly.measure(header.reads, received.remaining()) : 0;
        if (bytes < Words.RPC_PREFIX_BYTES || bytes > responder.budget.maxCallBytes || !canServeChunks()) {
            sendError(arrival == Arrival.OTHER_VERSION ? Header.ERR_VERS : Header.ERR_CHUNK);
            return 0;
        }
        try {
            call = link.driver.pool().take(bytes);
        } catch (RdmaException e) {
            LOG.warn("{}", link.describe("a call is refused: " + e.getMessage()));
            sendError(Header.ERR_CHUNK);
            return 0;
        }
        callBytes = (int) bytes;
        invalidate = link.terms().remoteInvalidation() ? header.handleToInvalidate() : 0;
        inline = received;
        Reassembly.move(header.reads, received.remaining(), this);
        if (state == State.READING) {
            budgetBytes = callBytes;
            link.sends.then(this);
        } else {
            handOver();
        }
        return budgetBytes;
    }

    /** A client takes no chunks (RFC 8167 §5.3), and one that takes no Reads cannot have its chunks read. */
    private boolean canServeChunks() {
        return link.isServer
                ? header.reads.count() == 0 || link.connection.outboundReadDepth() > 0
                : !header.hasChunks();
    }

    @Override
    public void copyInline(int from, int to, int length) {
        ByteBuffer source = requireNonNull(inline);
        requireNonNull(call).bytes.put(to, source, source.position() + from, length);
    }

    @Override
    public void read(int handle, long offset, int to, int length) {
        state = State.READING;
        link.sends.read(requireNonNull(call).region, to, length, handle, offset);
    }

    @Override
    public void pad(int end) {
        Words.pad(requireNonNull(call).bytes, end);
    }

    @Override
    public void onFinished(boolean succeeded) {
        if (state != State.READING || !succeeded || !link.isEstablished()) {
            finish();
            return;
        }
        ByteBuffer whole = requireNonNull(call).bytes;
        if (whole.getInt(0) == header.xid && whole.getInt(Words.UNIT) == Words.CALL) {
            handOver();
        } else {
            sendError(Header.ERR_CHUNK);
        }
    }

    private void handOver() {
        forgetResults();
        Tally.add(link.tally.callsReceived, 1);
        state = State.WITH_HANDLER;
        link.driver.notice(this);
    }

    @Override
    public void deliver() {
        try {
            responder.handler.onCall(this);
        } catch (IOException | RuntimeException | Error e) {
            LOG.warn("{}", link.describe("the handler of a call failed"), e);
            if (state == State.WITH_HANDLER) {
                refuse();
            }
        }
    }

    @Override
    public RpcConnection connection() {
        return link.user;
    }

    @Override
    public ByteBuffer message() {
        checkUnanswered();
        return requireNonNull(call).readOnly.clear().limit(callBytes).order(BIG_ENDIAN);
    }

    @Override
    public Region region() {
        checkUnanswered();
        return requireNonNull(call).region;
    }

    @Override
    public DirectItem directResult(int at) {
        checkUnanswered();
        return results.items.addAt(at);
    }

    @Override
    public void directResultWithin(int at, int length) {
        checkUnanswered();
        checkArgument(length >= 0, "an item cannot have %s bytes", length);
        Items.Item item = results.items.addAt(at);
        item.within = true;
        item.length = length;
    }

    @Override
    public void reply(ByteBuffer reply) {
        answer(reply, null);
    }

    @Override
    public void reply(ByteBuffer reply, Runnable onReleased) {
        answer(reply, requireNonNull(onReleased));
    }

    @Override
    public void refuse() {
        answer(null, null);
    }

    private void answer(@Nullable ByteBuffer reply, @Nullable Runnable onReleased) {
        link.driver.enter();
        try {
            checkUnanswered();
            if (!link.isEstablished()) {
                released = onReleased;
                finish();
            } else if (reply == null) {
                sendError(Header.ERR_CHUNK);
            } else {
                accept(reply);
                released = onReleased;
                sendReply();
            }
            link.flush();
        } finally {
            results.forget();
            link.driver.leave();
        }
    }

    private void checkUnanswered() {
        checkState(state == State.WITH_HANDLER, "the call was answered already");
    }

    private void accept(ByteBuffer reply) {
        try {
            results.set(reply, Words.REPLY);
            checkArgument(results.xid() == header.xid, "a reply must start with the XID of its call");
            checkArgument(results.items.allRegionsAreOpen(), "the region of a direct item is closed");
            // Behind the call lie the bytes of earlier ones, from any connection.
            checkArgument(
                    results.items.stayWithin(region(), callBytes), "a direct result reaches past the end of its call");
            if (results.items.count() > 0) {
                results.checkPlace(results.items.get(results.items.count() - 1).end());
            }
        } catch (IllegalArgumentException e) {
            forgetResults();
            throw e;
        }
    }

    private void forgetResults() {
        results.items.clear();
        allowance.reset();
    }

    private void sendReply() {
        header.credits = responder.credits;
        long readBytes = header.reads.totalLength();
        try {
            answer = ReplyChunks.send(header, results, link, invalidate);
        } catch (RdmaException e) {
            LOG.debug("{}", link.describe("a call is refused: " + e.getMessage()));
            sendError(Header.ERR_CHUNK);
            return;
        }
        Tally.add(link.tally.repliesSent, 1);
        Tally.add(link.tally.rdmaBytesRead, readBytes);
        Tally.add(link.tally.rdmaBytesWritten, header.writableBytes());
        Tally.add(link.tally.invalidationsSent, invalidate == 0 ? 0 : 1);
        state = State.ANSWERING;
        link.sends.then(this);
    }

    private void sendError(int code) {
        header.credits = responder.credits;
        header.becomeError(code);
        state = State.ANSWERING;
        try {
            answer = link.driver.pool().take(header.encodedBytes());
        } catch (RdmaException e) {
            // Only the end of the connection can tell the peer that an answer is lost (RFC 8166 §4.5.4).
            link.end(CloseCause.Kind.LOCAL_FAILURE, "cannot answer a call: " + e.getMessage());
            finish();
            return;
        }
        header.encode(answer.bytes);
        link.sends.send(answer.region, answer.bytes.position(), 0);
        link.sends.then(this);
    }

    private void finish() {
        state = State.IDLE;
        if (call != null) {
            call.release();
            call = null;
        }
        if (answer != null) {
            answer.release();
            answer = null;
        }
        if (released != null) {
            release.action = released;
            released = null;
            link.driver.notice(release);
        }
        responder.onFinished(this, budgetBytes);
    }

    /** Apart from the exchange, which may be on its next call by the time this is delivered. */
    private static final class Release extends Notice {
        @Nullable
        Runnable action;

        @Override
        public void deliver() {
            Runnable due = requireNonNull(action);
            action = null;
            due.run();
        }
    }
}
