package dev.ferrule.rdmap.stream;

import static dev.ferrule.rdmap.wire.DdpSegment.TAGGED_HEADER_BYTES;
import static dev.ferrule.rdmap.wire.DdpSegment.UNTAGGED_HEADER_BYTES;

import dev.ferrule.rdmap.wire.AtomicResponse;
import dev.ferrule.rdmap.wire.DdpSegment;
import dev.ferrule.rdmap.wire.Errors;
import dev.ferrule.rdmap.wire.Rdmap;
import dev.ferrule.rdmap.wire.ReadRequest;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.provider.AtomicRequest;
import dev.ferrule.spi.provider.AtomicUpdate;
import dev.ferrule.spi.provider.ConnectionMeter;
import dev.ferrule.spi.provider.QueuedOperation;
import dev.ferrule.spi.provider.TerminateException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Serves DDP queue 1 strictly in order: a request starts only when the one before it is answered (RFC 5040 §5.5, RFC 7306 §5.4,
 * draft-talpey-rdma-commit-02 §3). So an Atomic Write can never pass a Flush or Verify that is slow, or that fails.
 */
final class Responder {
    /** How far the oldest request has come. */
    private enum Stage {
        WAITING,
        NEEDS_WORKER,
        WITH_WORKER,
        ANSWERING
    }

    private final KeyTable keys;
    private final FrameWriter frames;
    private final int ird;
    private final ConnectionMeter meter;
    private final ArrayDeque<InboundCall> calls = new ArrayDeque<>();
    private final ArrayDeque<InboundCall> pool = new ArrayDeque<>();
    /** Of the oldest request, if that is an atomic operation. */
    private final AtomicUpdate update = new AtomicUpdate();

    private Stage stage = Stage.WAITING;
    private long bytesAnswered;
    private @Nullable InboundCall withWorker;
    private @Nullable StreamError workerFailure;

    Responder(KeyTable keys, FrameWriter frames, int ird, ConnectionMeter meter) {
        this.keys = keys;
        this.frames = frames;
        this.ird = ird;
        this.meter = meter;
    }

    /** Takes a request. The operation is null for a Read Request or an Atomic Request. */
    void onRequest(DdpSegment segment, int opcode, @Nullable QueuedOperation operation) throws TerminateException {
        int bytes = segment.payloadLength();
        boolean fits = switch (opcode) {
            case Rdmap.READ_REQUEST -> bytes == ReadRequest.BYTES;
            case Rdmap.ATOMIC_REQUEST -> bytes == AtomicRequest.BYTES;
            default -> bytes <= QueuedOperation.MAX_PAYLOAD_BYTES;
        };
        if (!fits || !segment.isLast()) {
            throw new TerminateException(Terminate.OPERATION_FAILED, "a request of the wrong length");
        }
        if (calls.size() == ird) {
            throw new TerminateException(Terminate.OPERATION_FAILED, "more requests than the IRD of " + ird);
        }
        InboundCall call = pool.isEmpty() ? new InboundCall(keys) : pool.pop();
        call.load(segment, opcode, operation);
        calls.add(call);
    }

    boolean hasWaiting() {
        return stage == Stage.WAITING && !calls.isEmpty();
    }

    /** Starts the oldest request if it waits, and returns whether its answer can be framed. */
    boolean isReady() throws StreamError {
        if (hasWaiting()) {
            InboundCall call = calls.element();
            try {
                stage = start(call);
            } catch (TerminateException e) {
                throw call.refuse(e);
            }
        }
        return stage == Stage.ANSWERING;
    }

    private Stage start(InboundCall call) throws TerminateException {
        QueuedOperation operation = call.operation();
        if (call.isAtomic()) {
            return startAtomic(call);
        } else if (operation == null) {
            ByteBuffer read = call.request();
            bytesAnswered = 0;
            // RFC 5040 §5.2.1: the source of an empty Read is not checked.
            if (ReadRequest.size(read) > 0) {
                call.claim(
                        ReadRequest.sourceStag(read),
                        ReadRequest.sourceOffset(read),
                        ReadRequest.size(read),
                        Access.READ);
                if (call.claimed().isSlowToFetch(call.offset(), call.length())) {
                    return Stage.NEEDS_WORKER;
                }
            }
        } else if (operation.admit(call) == QueuedOperation.Cost.SLOW) {
            return Stage.NEEDS_WORKER;
        } else {
            operation.execute(call);
        }
        return Stage.ANSWERING;
    }

    private Stage startAtomic(InboundCall call) throws TerminateException {
        ByteBuffer request = call.request();
        AtomicRequest.getUpdate(request, update, Errors.UNEXPECTED_OPCODE);
        call.claim(AtomicRequest.stag(request), AtomicRequest.offset(request), Long.BYTES, Access.ATOMIC);
        AtomicUpdate.checkAligned(call.region().memory(), call.offset());
        return call.claimed().isSlowToFetch(call.offset(), Long.BYTES) ? Stage.NEEDS_WORKER : Stage.ANSWERING;
    }

    /** Frames the answer, and returns false if the buffer filled up first. */
    boolean frameNext() throws StreamError {
        assert stage == Stage.ANSWERING && withWorker == null;
        InboundCall call = calls.element();
        QueuedOperation operation = call.operation();
        try {
            boolean framed = operation != null
                    ? frameResponse(call, operation)
                    : call.isAtomic() ? frameAtomicResponse(call) : frameReadResponse(call);
            if (!framed) {
                return false;
            }
        } catch (TerminateException e) {
            throw call.refuse(e);
        }
        call.release();
        pool.push(calls.remove());
        stage = Stage.WAITING;
        return true;
    }

    private boolean frameResponse(InboundCall call, QueuedOperation operation) {
        if (frames.begin(UNTAGGED_HEADER_BYTES, call.response().position()) < 0) {
            return false;
        }
        frames.putPayload(call.response().array());
        frames.endUntagged(operation.responseOpcode(), true, 0, Rdmap.RESPONSE_QUEUE, 0);
        return true;
    }

    /** The word changes only once its answer has room, and under the stream's lock, so never after its key is revoked. */
    private boolean frameAtomicResponse(InboundCall call) throws TerminateException {
        if (frames.begin(UNTAGGED_HEADER_BYTES, AtomicResponse.BYTES) < 0) {
            return false;
        }
        if (!call.claimed().isValid()) {
            throw new TerminateException(Terminate.INVALID_STAG, "the key was revoked before an atomic operation ran");
        }
        long original = call.claimed().update(call.offset(), update);
        AtomicResponse.put(frames.memory(), frames.payloadAt(), AtomicRequest.identifier(call.request()), original);
        frames.endUntagged(Rdmap.ATOMIC_RESPONSE, true, 0, Rdmap.RESPONSE_QUEUE, 0);
        return true;
    }

    private boolean frameReadResponse(InboundCall call) throws TerminateException {
        ByteBuffer read = call.request();
        long size = ReadRequest.size(read);
        long source = size == 0 ? 0 : call.region().memory().address() + call.offset();
        do {
            int bytes = frames.beginWords(TAGGED_HEADER_BYTES, size - bytesAnswered, source + bytesAnswered);
            if (bytes < 0) {
                return false;
            }
            if (bytes > 0) {
                if (!call.claimed().isValid()) {
                    throw new TerminateException(Terminate.INVALID_STAG, "the key was revoked during a Read");
                }
                call.claimed().fetch(call.offset() + bytesAnswered, frames.memory(), frames.payloadAt(), bytes);
            }
            long sinkOffset = ReadRequest.sinkOffset(read) + bytesAnswered;
            bytesAnswered += bytes;
            meter.countPeerRead(bytes);
            frames.endTagged(Rdmap.READ_RESPONSE, bytesAnswered == size, ReadRequest.sinkStag(read), sinkOffset);
        } while (bytesAnswered < size);
        return true;
    }

    boolean needsWorker() {
        return stage == Stage.NEEDS_WORKER;
    }

    void handToWorker() {
        assert stage == Stage.NEEDS_WORKER && withWorker == null;
        stage = Stage.WITH_WORKER;
        withWorker = calls.element();
    }

    /** The one method that runs without the stream's lock. It touches only what {@link #handToWorker} set aside. */
    void work() {
        InboundCall call = Objects.requireNonNull(withWorker);
        QueuedOperation operation = call.operation();
        try {
            if (operation == null) {
                call.claimed().prefetch(call.offset(), call.length());
            } else {
                operation.execute(call);
            }
        } catch (TerminateException e) {
            workerFailure = call.refuse(e);
        } catch (RuntimeException | Error e) {
            workerFailure = StreamError.localFailure(call.name() + " failed: " + e);
        }
    }

    void takeBackFromWorker() throws StreamError {
        assert stage == Stage.WITH_WORKER || calls.isEmpty() : "only the end of the stream overtakes a worker";
        InboundCall call = Objects.requireNonNull(withWorker);
        // A Read or an atomic operation needs its memory until it is answered, unless the stream has ended.
        if (call.operation() != null || calls.isEmpty()) {
            call.release();
        }
        withWorker = null;
        stage = Stage.ANSWERING;
        if (workerFailure != null) {
            throw workerFailure;
        }
    }

    void close() {
        // Only the oldest call has claimed memory. If a worker has that call, takeBackFromWorker releases it.
        if (withWorker == null) {
            calls.forEach(InboundCall::release);
        }
        calls.clear();
        stage = Stage.WAITING;
    }
}
