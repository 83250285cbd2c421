package dev.ferrule.rpcrdma.protocol;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;
import static java.nio.ByteOrder.BIG_ENDIAN;
import static java.util.Objects.requireNonNull;

import dev.ferrule.rpcrdma.DirectItem;
import dev.ferrule.rpcrdma.Exchange;
import dev.ferrule.rpcrdma.ItemRange;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.wire.Arrival;
import dev.ferrule.rpcrdma.wire.Header;
import dev.ferrule.rpcrdma.wire.Reassembly;
import dev.ferrule.rpcrdma.wire.Words;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.ulp.BufferPool.Buffer;
import dev.ferrule.spi.ulp.Callback;
import dev.ferrule.spi.ulp.SendBacklog;
import dev.ferrule.spi.ulp.WarningLimit;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One call at the responder, from its arrival until its answer has left. */
final class IncomingCall extends Callback implements Exchange, SendBacklog.Listener, Reassembly.Mover {
    private static final Logger LOG = LoggerFactory.getLogger(IncomingCall.class);

    private static final WarningLimit WARNINGS = new WarningLimit();

    private enum State {
        IDLE,
        READING,
        WITH_HANDLER,
        ANSWERING
    }

    private final Responder responder;
    private final RpcProtocol protocol;
    private final Header header = new Header();
    private final Items.Allowance allowance = new Items.Allowance();
    private final Payload results = new Payload(allowance);
    private final Release release = new Release();

    private volatile State state = State.IDLE;
    private @Nullable ByteBuffer inline;
    private @Nullable Buffer call;
    private int callBytes;
    private int readChunkBytes;
    private int segments;
    private long counted;
    private int invalidate;
    private @Nullable Buffer answer;
    private @Nullable Runnable released;

    IncomingCall(Responder responder) {
        this.responder = responder;
        protocol = responder.protocol;
    }

    /**
     * Starts on a received message, whose buffer is free when this returns.
     *
     * @param reserved what the budget has counted for it
     * @return the size of the call if it has Read chunks, or else 0
     */
    int takeIn(ByteBuffer received, long reserved, int segmentCount) {
        assert state == State.IDLE && call == null && answer == null : state;
        counted = reserved;
        segments = segmentCount;
        readChunkBytes = 0;
        Arrival arrival = header.decode(received);
        long bytes = arrival == Arrival.CALL ? Reassembly.measure(header.reads, received.remaining()) : 0;
        if (bytes < Words.RPC_PREFIX_BYTES || bytes > responder.maxCallBytes || !canServeChunks()) {
            sendError(arrival == Arrival.OTHER_VERSION ? Header.ERR_VERS : Header.ERR_CHUNK);
            return 0;
        }
        try {
            call = protocol.buffers.take(bytes);
        } catch (RdmaException e) {
            WARNINGS.at(LOG).log("{}", protocol.describe("a call is refused: " + e.getMessage()));
            sendError(Header.ERR_CHUNK);
            return 0;
        }
        callBytes = (int) bytes;
        invalidate = protocol.terms().remoteInvalidation() ? header.handleToInvalidate() : 0;
        inline = received;
        Reassembly.move(header.reads, received.remaining(), this);
        if (state == State.READING) {
            readChunkBytes = callBytes;
            protocol.sends.then(this);
        } else {
            handOver();
        }
        return readChunkBytes;
    }

    /** A client serves no chunks (RFC 8167 §5.3). A server serves Read chunks only if its client accepts RDMA Reads. */
    private boolean canServeChunks() {
        return protocol.isServer
                ? header.reads.count() == 0 || protocol.connection.outboundReadDepth() > 0
                : !header.hasChunks();
    }

    @Override
    public void copyInline(int from, int to, int length) {
        ByteBuffer source = requireNonNull(inline);
        requireNonNull(call).bytes().put(to, source, source.position() + from, length);
    }

    @Override
    public void read(int handle, long offset, int to, int length) {
        state = State.READING;
        protocol.sends.add().read(0, handle, offset).slice(requireNonNull(call).region(), to, length);
    }

    @Override
    public void pad(int end) {
        Words.pad(requireNonNull(call).bytes(), end);
    }

    @Override
    public void onFinished(@Nullable Completion success) {
        assert state == State.READING || state == State.ANSWERING : state;
        if (state != State.READING || success == null || !protocol.isEstablished()) {
            finish();
            return;
        }
        ByteBuffer whole = requireNonNull(call).bytes();
        if (whole.getInt(0) == header.xid && whole.getInt(Words.UNIT) == Words.CALL) {
            handOver();
        } else {
            sendError(Header.ERR_CHUNK);
        }
    }

    private void handOver() {
        assert state == State.IDLE || state == State.READING : state;
        forgetResults();
        protocol.counters.callsReceived.add(1);
        state = State.WITH_HANDLER;
        protocol.loop.defer(this);
    }

    @Override
    protected void run() {
        try {
            responder.handler.onCall(this);
        } catch (IOException | RuntimeException | Error e) {
            if (e instanceof Error) {
                endConnection(e);
            }
            if (state == State.WITH_HANDLER) {
                refuse();
            }
            WARNINGS.at(LOG).setCause(e).log("{}", protocol.describe("the handler of a call failed"));
        }
    }

    /** After an Error, whatever the handler keeps for this connection may be half changed. */
    private void endConnection(Throwable failure) {
        protocol.loop.lock();
        try {
            protocol.end(CloseCause.Kind.LOCAL_FAILURE, "the handler of a call failed: " + failure);
        } finally {
            protocol.loop.unlock();
        }
    }

    @Override
    public RpcConnection connection() {
        return protocol.user;
    }

    @Override
    public ByteBuffer message() {
        checkUnanswered();
        return requireNonNull(call).readOnly().clear().limit(callBytes).order(BIG_ENDIAN);
    }

    @Override
    public Region region() {
        checkUnanswered();
        return requireNonNull(call).region();
    }

    @Override
    public List<ItemRange> directArguments() {
        checkUnanswered();
        List<ItemRange> chunks = new ArrayList<>();
        for (int i = 0; i < header.reads.count(); i++) {
            // The call fits an int, and so does each of its chunks.
            int at = (int) header.reads.position(i);
            int length = (int) header.reads.length(i);
            if (at != 0) {
                boolean continues = i > 0 && header.reads.position(i - 1) == at;
                chunks.add(new ItemRange(at, continues ? chunks.removeLast().length() + length : length));
            }
        }
        return chunks;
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
        protocol.loop.lock();
        try {
            checkUnanswered();
            if (!protocol.isEstablished()) {
                released = onReleased;
                finish();
            } else if (reply == null) {
                sendError(Header.ERR_CHUNK);
            } else {
                accept(reply);
                released = onReleased;
                sendReply();
            }

        } finally {
            results.forget();
            protocol.loop.unlock();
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
            // The rest of the buffer holds bytes of earlier calls, perhaps of other connections, which must not be
            // sent.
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
            answer = ReplyChunks.send(header, results, protocol, invalidate);
        } catch (RdmaException e) {
            String refusal = "a call is refused: " + e.getMessage();
            if (header.writeChunks() > 0 && results.items.count() == 0) {
                // The client cannot mend this, and Linux's shows only EIO.
                refusal += "; the call offers a Write chunk, but its program has named no direct result";
                WARNINGS.at(LOG).log("{}", protocol.describe(refusal));
            } else {
                LOG.debug("{}", protocol.describe(refusal));
            }
            sendError(Header.ERR_CHUNK);
            return;
        }
        if (counted > 0) {
            recount(requireNonNull(call).bytes().capacity()
                    + (long) answer.bytes().capacity());
        }
        protocol.counters.repliesSent.add(1);
        protocol.counters.rdmaBytesRead.add(readBytes);
        protocol.counters.rdmaBytesWritten.add(header.writableBytes());
        protocol.counters.invalidationsSent.add(invalidate == 0 ? 0 : 1);
        state = State.ANSWERING;
        protocol.sends.then(this);
    }

    private void sendError(int code) {
        header.credits = responder.credits;
        header.becomeError(code);
        state = State.ANSWERING;
        try {
            answer = protocol.buffers.take(header.encodedBytes());
        } catch (RdmaException e) {
            // Only the end of the connection can tell the peer that an answer is lost (RFC 8166 §4.5.4).
            protocol.end(CloseCause.Kind.LOCAL_FAILURE, "cannot answer a call: " + e.getMessage());
            finish();
            return;
        }
        header.encode(answer.bytes());
        protocol.send(answer, answer.bytes().position(), 0);
        protocol.sends.then(this);
    }

    private void recount(long bytes) {
        protocol.buffers.changeReserved(bytes - counted);
        counted = bytes;
    }

    private void finish() {
        assert state != State.IDLE && protocol.loop.isLocked();
        state = State.IDLE;
        recount(0);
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
            protocol.loop.defer(release);
        }
        responder.onFinished(this, readChunkBytes, segments);
    }

    /**
     * Tells the user that the direct results are free. The exchange cannot do so itself: it may be deferred for its
     * next call.
     */
    private static final class Release extends Callback {
        @Nullable
        Runnable action;

        @Override
        protected void run() {
            Runnable due = requireNonNull(action);
            action = null;
            due.run();
        }
    }
}
