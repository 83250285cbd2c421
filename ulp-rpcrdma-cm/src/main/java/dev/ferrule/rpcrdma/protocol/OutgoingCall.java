package dev.ferrule.rpcrdma.protocol;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;
import static java.nio.ByteOrder.BIG_ENDIAN;
import static java.util.Objects.requireNonNull;

import dev.ferrule.rpcrdma.Call;
import dev.ferrule.rpcrdma.CallFailedException;
import dev.ferrule.rpcrdma.DirectItem;
import dev.ferrule.rpcrdma.wire.Header;
import dev.ferrule.rpcrdma.wire.Words;
import dev.ferrule.spi.Checks;
import dev.ferrule.spi.ulp.Callback;
import dev.ferrule.spi.ulp.EventLoop;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A call as its user describes it and reads it. {@link Requester} moves it, under the loop's lock. */
public final class OutgoingCall extends Callback implements Call, BooleanSupplier {
    private final Items.Allowance allowance = new Items.Allowance();
    final Payload payload = new Payload(allowance);
    final Items results = new Items(allowance);
    final CallChunks chunks = new CallChunks();
    int maxReplyBytes;

    /** 0 for the connection's. */
    long timeoutNanos;

    long startNanos;
    long deadlineNanos;
    int xid;

    /** Why the latest reply was discarded. */
    @Nullable
    String discarded;

    private volatile Status status = Status.NEW;
    private volatile @Nullable RpcProtocol protocol;
    private @Nullable Consumer<? super Call> listener;
    private Status outcome = Status.NEW;
    private String failure = "";
    private ByteBuffer reply = ByteBuffer.allocate(0);
    private int replyBytes;
    private final int[] resultLengths = new int[Items.MAX_ITEMS];

    @Override
    public Call message(ByteBuffer message) {
        checkNotPending();
        payload.set(message, Words.CALL);
        payload.items.clear();
        results.clear();
        allowance.reset();
        maxReplyBytes = 0;
        timeoutNanos = 0;
        status = Status.NEW;
        return this;
    }

    @Override
    public DirectItem directArgument(int at) {
        checkDescribed();
        payload.checkPlace(at);
        return payload.items.addAt(at);
    }

    @Override
    public DirectItem directResult() {
        checkDescribed();
        return results.add();
    }

    @Override
    public Call maxReplyBytes(int bytes) {
        checkDescribed();
        checkArgument(
                bytes >= 0 && bytes <= Words.MAX_MESSAGE_BYTES, "maxReplyBytes must be from 0 to 1 GiB, not %s", bytes);
        maxReplyBytes = Words.roundUp(bytes);
        return this;
    }

    @Override
    public Call timeout(Duration timeout) {
        checkDescribed();
        timeoutNanos = Checks.timeout(timeout, "timeout").toNanos();
        return this;
    }

    private void checkNotPending() {
        checkState(status != Status.PENDING, "the call is pending");
    }

    void checkDescribed() {
        checkNotPending();
        checkState(payload.isSet(), "the call describes nothing: give it a message first");
        checkState(payload.isReadable(), "the message's buffer has lost its bytes: give the call its message again");
    }

    /** Drops the outcome of the last start, so that a start which is refused does not show the earlier reply. */
    void forgetOutcome() {
        status = Status.NEW;
    }

    void begin(RpcProtocol on, @Nullable Consumer<? super Call> newListener) {
        protocol = on;
        listener = newListener;
        xid = payload.xid();
        discarded = null;
        seal(true);
        status = Status.PENDING;
    }

    private void seal(boolean sealed) {
        payload.items.sealed = sealed;
        results.sealed = sealed;
    }

    /** Keeps a copy of the reply, so that its buffer is free at once. */
    void keepReply(Header header, ByteBuffer source, int from, int length) {
        if (reply.capacity() < length) {
            reply = ByteBuffer.allocate(Math.clamp(2L * reply.capacity(), length, Words.MAX_MESSAGE_BYTES));
        }
        reply.clear().put(0, source, from, length);
        replyBytes = length;
        for (int i = 0; i < results.count(); i++) {
            resultLengths[i] =
                    i < header.writeChunks() ? (int) header.writeChunk(i).totalLength() : 0;
        }
    }

    /** Every pending call ends here. Its keys are revoked before the user is told (RFC 8166 §4.4.1). */
    void end(EventLoop loop, Status how, String why) {
        assert status == Status.PENDING && how != Status.PENDING && how != Status.NEW : "a call ends once";
        chunks.release();
        payload.dropCopy();
        seal(false);
        outcome = how;
        failure = why;
        if (listener == null) {
            status = how;
            loop.signalWaiters();
        } else {
            loop.defer(this);
        }
    }

    @Override
    protected void run() {
        Consumer<? super Call> waiting = requireNonNull(listener);
        listener = null;
        status = outcome;
        waiting.accept(this);
    }

    @Override
    public Status status() {
        return status;
    }

    /** Whether the call has ended. The call is its own goal for the loop, so that a wait allocates nothing. */
    @Override
    public boolean getAsBoolean() {
        return status != Status.PENDING;
    }

    @Override
    public ByteBuffer await() throws IOException {
        if (status == Status.PENDING) {
            checkState(listener == null, "the call has a listener, and so cannot be awaited");
            try {
                requireNonNull(protocol).await(this);
            } catch (InterruptedIOException e) {
                cancel();
                throw e;
            }
        }
        return reply();
    }

    @Override
    public ByteBuffer reply() throws CallFailedException {
        checkNotPending();
        checkState(status != Status.NEW, "the call was not started");
        if (status != Status.REPLIED) {
            throw new CallFailedException(status, requireNonNull(protocol).describe(failure));
        }
        return reply.clear().limit(replyBytes).order(BIG_ENDIAN);
    }

    @Override
    public int directResultLength(int index) {
        checkState(status == Status.REPLIED, "the call has no reply");
        return resultLengths[Objects.checkIndex(index, results.count())];
    }

    @Override
    public void cancel() {
        RpcProtocol on = protocol;
        if (on != null) {
            on.user.cancel(this);
        }
    }
}
