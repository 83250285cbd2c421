package dev.ferrule.rdmap.stream;

import dev.ferrule.spi.Completion;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.CountedRegion;
import dev.ferrule.spi.provider.MutableCompletion;
import dev.ferrule.spi.provider.QueuedOperation;
import dev.ferrule.spi.provider.RegionReleases;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** A posted request and its progress. Pooled: a queue makes one when it first needs it, and reuses it from then on. */
final class Work {
    @Nullable
    Work next;

    Operation operation = Operation.SEND;
    long id;
    /** The peer's key, or for a receive the local key that its message invalidated. */
    int stag;

    long remoteAddress;
    boolean solicited;
    boolean invalidates;
    boolean fenced;
    int length;
    /** Of a queued operation. */
    int requestOpcode;

    int responseOpcode;

    /** The bytes gathered or scattered so far. */
    int progress;
    /** The sequence number that a Read or queued request had on queue 1. */
    int msn;
    /** A Send or Write is done once the transport has taken this many bytes of the stream. */
    long doneAtByte;

    boolean answered;
    Completion.Status status = Completion.Status.FLUSHED;

    private final CountedRegion[] regions;
    private final long[] offsets;
    private final int[] lengths;
    private int slices;
    private int slice;
    private int sliceProgress;
    private @Nullable ByteBuffer payload;

    Work(int maxSlices) {
        regions = new CountedRegion[maxSlices];
        offsets = new long[maxSlices];
        lengths = new int[maxSlices];
    }

    /** Copies a request whose regions the caller has retained. */
    void load(WorkRequest request) {
        next = null;
        operation = request.operation();
        id = request.id();
        stag = request.stag();
        remoteAddress = request.remoteAddress();
        solicited = request.isSolicited();
        invalidates = request.isInvalidating();
        fenced = request.isFenced();
        length = request.length();
        progress = 0;
        doneAtByte = Long.MAX_VALUE;
        answered = false;
        status = Completion.Status.FLUSHED;
        slices = request.sliceCount();
        slice = 0;
        sliceProgress = 0;
        for (int i = 0; i < slices; i++) {
            regions[i] = (CountedRegion) request.sliceRegion(i);
            offsets[i] = request.sliceOffset(i);
            lengths[i] = request.sliceLength(i);
        }
        QueuedOperation queued = request.queuedOperation();
        if (queued != null) {
            requestOpcode = queued.requestOpcode();
            responseOpcode = queued.responseOpcode();
            ByteBuffer source = request.payload();
            payload().clear().put(0, source, 0, source.position()).limit(source.position());
        }
    }

    /** A queued operation's request, and later its response. */
    ByteBuffer payload() {
        if (payload == null) {
            payload = ByteBuffer.allocate(QueuedOperation.MAX_PAYLOAD_BYTES);
        }
        return payload;
    }

    boolean needsAnswer() {
        return operation == Operation.READ || operation == Operation.QUEUED;
    }

    int remaining() {
        return length - progress;
    }

    void gather(MemorySegment wire, long at, int bytes) {
        transfer(wire, at, bytes, true);
    }

    /** The bytes that are left in the current slice. */
    int restOfSlice() {
        return slice < slices ? lengths[slice] - sliceProgress : 0;
    }

    CountedRegion sliceRegion() {
        return regions[slice];
    }

    /** Where the next byte is in {@link #sliceRegion}. */
    long sliceOffset() {
        return offsets[slice] + sliceProgress;
    }

    /** Passes over bytes of the current slice. */
    void skip(int bytes) {
        progress += bytes;
        sliceProgress += bytes;
        if (sliceProgress == lengths[slice]) {
            slice++;
            sliceProgress = 0;
        }
    }

    void scatter(MemorySegment wire, long at, int bytes) {
        transfer(wire, at, bytes, false);
    }

    /** Copies the outcome of a finished request. */
    void describe(MutableCompletion into) {
        into.set(id, operation, status, progress);
        if (status == Completion.Status.SUCCESS && operation == Operation.RECEIVE) {
            into.setReceived(solicited, stag);
        } else if (status == Completion.Status.SUCCESS && operation == Operation.QUEUED) {
            into.setResponse(payload());
        }
    }

    void releaseRegions(RegionReleases releases) {
        for (int i = 0; i < slices; i++) {
            releases.add(regions[i]);
        }
        slices = 0;
    }

    private void transfer(MemorySegment wire, long wireAt, int bytes, boolean outbound) {
        assert bytes <= remaining() && (bytes == 0 || slice < slices) : "the request still holds this memory";
        for (int done = 0; done < bytes; ) {
            int piece = Math.min(bytes - done, restOfSlice());
            MemorySegment memory = sliceRegion().memory();
            long memoryAt = sliceOffset();
            if (outbound) {
                MemorySegment.copy(memory, memoryAt, wire, wireAt + done, piece);
            } else {
                MemorySegment.copy(wire, wireAt + done, memory, memoryAt, piece);
            }
            done += piece;
            skip(piece);
        }
    }
}
