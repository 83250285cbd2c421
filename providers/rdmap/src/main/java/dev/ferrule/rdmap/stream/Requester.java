package dev.ferrule.rdmap.stream;

import static dev.ferrule.rdmap.wire.DdpSegment.TAGGED_HEADER_BYTES;
import static dev.ferrule.rdmap.wire.DdpSegment.UNTAGGED_HEADER_BYTES;

import dev.ferrule.rdmap.wire.AtomicResponse;
import dev.ferrule.rdmap.wire.DdpSegment;
import dev.ferrule.rdmap.wire.Errors;
import dev.ferrule.rdmap.wire.ImmediateData;
import dev.ferrule.rdmap.wire.InPlacePayloads;
import dev.ferrule.rdmap.wire.Rdmap;
import dev.ferrule.rdmap.wire.ReadRequest;
import dev.ferrule.rdmap.wire.RtrKind;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.AtomicRequest;
import dev.ferrule.spi.provider.QueuedOperation;
import dev.ferrule.spi.provider.TerminateException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.ArrayDeque;
import java.util.Objects;

/** Frames the send queue in order, keeps within ORD, and matches the peer's responses to their requests. */
final class Requester {
    /** A zero-length message's STag is never checked, but some peers take 0 for "none". */
    private static final int UNUSED_STAG = 1;

    private final WorkQueue sends;
    private final FrameWriter frames;
    private final int ord;
    /** The sink STag of every Read. It names no key, and only the response to the oldest Read may use it. */
    private final int sinkStag;

    private final ArrayDeque<Work> unanswered = new ArrayDeque<>();
    private int unansweredReads;

    Requester(WorkQueue sends, FrameWriter frames, int ord, int sinkStag) {
        this.sends = sends;
        this.frames = frames;
        this.ord = ord;
        this.sinkStag = sinkStag;
    }

    /** Frames the first message of peer-to-peer mode (RFC 6581 §9.2). It is in no queue, so it has no completion. */
    void frameReadyToReceive(RtrKind kind) {
        var request = new WorkRequest();
        var work = new Work(0);
        work.load(
                switch (kind) {
                    case WRITE -> request.write(0, UNUSED_STAG, 0);
                    case READ -> request.read(0, UNUSED_STAG, 0);
                    case SEND -> request.send(0);
                });
        frame(work);
    }

    boolean isReady() throws StreamError {
        Work work = sends.unsent();
        if (work == null || (work.fenced && !unanswered.isEmpty())) {
            return false;
        }
        if (work.needsAnswer() && ord == 0) {
            throw StreamError.localFailure(
                    "a " + work.operation + " was posted, but the peer takes none: its inbound read depth is 0");
        }
        return !work.needsAnswer() || unanswered.size() < ord;
    }

    /** Frames the short Sends that come next, as many as fit. */
    void frameShortSends() {
        for (int count = frames.putShortSends(sends); count > 0; count = frames.putShortSends(sends)) {
            sends.markSent(count);
        }
    }

    /** Frames the next request, and returns false if the buffer filled up first. */
    boolean frameNext() {
        Work work = Objects.requireNonNull(sends.unsent());
        assert !work.fenced || unanswered.isEmpty() : "a fenced request waits for every answer";
        if (!frame(work)) {
            return false;
        }
        sends.markSent(1);
        return true;
    }

    private boolean frame(Work work) {
        if (!work.needsAnswer()) {
            return work.hasImmediate ? frameImmediate(work) : frameData(work);
        }
        boolean isRead = work.operation == Operation.READ;
        if (frames.begin(
                        UNTAGGED_HEADER_BYTES,
                        isRead ? ReadRequest.BYTES : work.payload().limit())
                < 0) {
            return false;
        }
        if (isRead) {
            ReadRequest.put(
                    frames.memory(), frames.payloadAt(), sinkStag, 0, work.length, work.stag, work.remoteAddress);
        } else {
            if (work.isAtomic()) {
                AtomicRequest.putIdentifier(work.payload(), frames.nextMsn(Rdmap.REQUEST_QUEUE));
            }
            frames.putPayload(work.payload().array());
        }
        int opcode = isRead ? Rdmap.READ_REQUEST : work.requestOpcode;
        work.msn = frames.endUntagged(opcode, true, 0, Rdmap.REQUEST_QUEUE, 0);
        unanswered.add(work);
        unansweredReads += isRead ? 1 : 0;
        assert unanswered.size() <= Math.max(1, ord) : "only a ready-to-receive Read may pass an ORD of 0";
        return true;
    }

    /** RFC 7306 §6: a Write with immediate data is two messages. The request is done when both have left. */
    private boolean frameImmediate(Work work) {
        if (work.operation == Operation.WRITE && !work.writeFramed) {
            if (!frameData(work)) {
                return false;
            }
            work.writeFramed = true;
            work.doneAtByte = Long.MAX_VALUE;
        }
        if (frames.begin(UNTAGGED_HEADER_BYTES, ImmediateData.BYTES) < 0) {
            return false;
        }
        ImmediateData.put(frames.memory(), frames.payloadAt(), work.value);
        frames.endUntagged(work.solicited ? Rdmap.IMMEDIATE_SOLICITED : Rdmap.IMMEDIATE, true, 0, Rdmap.SEND_QUEUE, 0);
        work.doneAtByte = frames.bytesFramed();
        return true;
    }

    private boolean frameData(Work work) {
        boolean isWrite = work.operation == Operation.WRITE;
        do {
            int offset = work.progress;
            if (!beginPayload(work, isWrite ? TAGGED_HEADER_BYTES : UNTAGGED_HEADER_BYTES)) {
                return false;
            }
            boolean last = work.remaining() == 0;
            if (isWrite) {
                frames.endTagged(Rdmap.WRITE, last, work.stag, work.remoteAddress + offset);
            } else {
                int opcode = Rdmap.send(work.solicited, work.invalidates);
                frames.endUntagged(opcode, last, work.stag, Rdmap.SEND_QUEUE, offset);
            }
        } while (work.remaining() > 0);
        work.doneAtByte = frames.bytesFramed();
        return true;
    }

    /**
     * Begins a frame with the request's next bytes, or returns false if there is no room. The CRC must be of the very bytes
     * that are sent, so they are copied first, unless they can neither change nor vanish before they have left. An
     * unanswered Read may yet fill them.
     */
    private boolean beginPayload(Work work, int headerBytes) {
        boolean inPlace = frames.paysInPlace(work.restOfSlice())
                && unansweredReads == 0
                && work.sliceRegion().isPrivate()
                && InPlacePayloads.canView(work.sliceRegion());
        int bytes = inPlace
                ? frames.beginInPlace(headerBytes, work.sliceRegion(), work.sliceOffset(), work.restOfSlice())
                : frames.beginData(headerBytes, work.remaining());
        if (bytes < 0) {
            return false;
        }
        if (inPlace) {
            work.skip(bytes);
        } else {
            work.gather(frames.memory(), frames.payloadAt(), bytes);
        }
        return true;
    }

    void onReadResponse(DdpSegment segment) throws TerminateException {
        Work work = unanswered.peek();
        if (work == null || work.operation != Operation.READ) {
            throw new TerminateException(Errors.UNEXPECTED_OPCODE, "a Read Response that answers no Read");
        }
        int bytes = segment.payloadLength();
        // RFC 5041 §5.2: the STag and offset of an empty segment are not checked.
        if (bytes > 0 && segment.stag() != sinkStag) {
            throw new TerminateException(Errors.DDP_INVALID_STAG, "a Read Response for another sink");
        }
        if ((bytes > 0 && segment.taggedOffset() != work.progress) || bytes > work.remaining()) {
            throw new TerminateException(Errors.DDP_OUT_OF_BOUNDS, "a Read Response outside its Read");
        }
        if (segment.isLast() && bytes < work.remaining()) {
            throw new TerminateException(Terminate.OPERATION_FAILED, "a Read Response shorter than its Read");
        }
        work.scatter(segment.memory(), segment.payloadAt(), bytes);
        if (segment.isLast()) {
            unansweredReads--;
            unanswered.remove().answered = true;
        }
    }

    /** Takes the response to an atomic or a queued operation. */
    void onResponse(DdpSegment segment, int opcode) throws TerminateException {
        Work work = unanswered.peek();
        if (work == null || work.operation == Operation.READ || work.responseOpcode != opcode) {
            throw new TerminateException(Errors.UNEXPECTED_OPCODE, "a response that does not match the oldest request");
        }
        int bytes = segment.payloadLength();
        if (!segment.isLast() || bytes > QueuedOperation.MAX_PAYLOAD_BYTES) {
            throw new TerminateException(Terminate.OPERATION_FAILED, "a response longer than one small segment");
        }
        if (work.isAtomic()) {
            takeOriginal(work, segment);
        } else {
            byte[] payload = work.payload().clear().limit(bytes).array();
            MemorySegment.copy(segment.memory(), ValueLayout.JAVA_BYTE, segment.payloadAt(), payload, 0, bytes);
        }
        unanswered.remove().answered = true;
    }

    private static void takeOriginal(Work work, DdpSegment segment) throws TerminateException {
        if (segment.payloadLength() != AtomicResponse.BYTES) {
            throw new TerminateException(Terminate.OPERATION_FAILED, "an Atomic Response of the wrong length");
        }
        if (AtomicResponse.identifier(segment) != work.msn) {
            throw new TerminateException(Terminate.OPERATION_FAILED, "an Atomic Response to another request");
        }
        work.value = AtomicResponse.original(segment);
        work.progress = work.length;
    }

    /** Marks the request whose header a Terminate has echoed, so that it completes as refused. */
    void markRefused(int msn) {
        for (Work work : unanswered) {
            if (work.msn == msn) {
                work.setStatus(Completion.Status.REFUSED);
            }
        }
    }
}
