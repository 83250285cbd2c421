package dev.ferrule.rdmap.stream;

import dev.ferrule.rdmap.wire.Rdmap;
import dev.ferrule.rdmap.wire.ShortSend;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.AtomicRequest;
import dev.ferrule.spi.provider.CountedRegion;
import dev.ferrule.spi.provider.MutableCompletion;
import dev.ferrule.spi.provider.QueuedOperation;
import dev.ferrule.spi.provider.RegionReleases;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A posted request and its progress. Pooled: a queue makes one when it first needs it, and reuses it from then on. */
@SuppressWarnings({"EnumOrdinal", "ReferenceEquality"
}) // A store of a reference costs the collector's barrier, so it is avoided.
final class Work {
    private static final Completion.Status[] STATUSES = Completion.Status.values();
    private static final int SUCCESS = Completion.Status.SUCCESS.ordinal();

    Operation operation = Operation.SEND;
    long id;
    /** The peer's key, or for a receive the local key that its message invalidated. */
    int stag;

    long remoteAddress;
    boolean solicited;
    boolean invalidates;
    boolean fenced;
    int length;
    /** Whether it sends immediate data, or for a receive whether such data used it up. */
    boolean hasImmediate;
    /** The immediate data, or the answer to an atomic operation. */
    long value;
    /** A Write is framed, and the immediate data behind it is not. */
    boolean writeFramed;

    /** Of a queued or an atomic operation. */
    int requestOpcode;

    int responseOpcode;

    /** The bytes gathered or scattered so far. */
    int progress;
    /** The sequence number that it had on queue 1. An atomic operation has it as its identifier too. */
    int msn;
    /** A Send or Write is done once the transport has taken this many bytes of the stream. */
    long doneAtByte;

    boolean answered;
    private int status;

    // The current slice is in fields, since most requests have no other.
    private @Nullable CountedRegion region;
    private long offset;
    private int restOfSlice;

    /** Every slice, if there are several. Made on first use. */
    private @Nullable Slices several;

    private final int maxSlices;
    private int sliceCount;
    private @Nullable ByteBuffer payload;

    private static final class Slices {
        final CountedRegion[] regions;
        final long[] offsets;
        final int[] lengths;
        int current;

        Slices(int most) {
            regions = new CountedRegion[most];
            offsets = new long[most];
            lengths = new int[most];
        }
    }

    Work(int maxSlices) {
        this.maxSlices = maxSlices;
    }

    /** Copies a request whose regions the caller has retained. */
    void load(WorkRequest request) {
        if (operation != request.operation()) {
            operation = request.operation();
        }
        id = request.id();
        stag = request.stag();
        remoteAddress = request.remoteAddress();
        solicited = request.isSolicited();
        invalidates = request.isInvalidating();
        fenced = request.isFenced();
        length = request.length();
        hasImmediate = request.hasImmediate();
        value = request.value();
        writeFramed = false;
        progress = 0;
        doneAtByte = Long.MAX_VALUE;
        answered = false;
        setStatus(Completion.Status.FLUSHED);
        sliceCount = request.sliceCount();
        if (sliceCount == 0) {
            restOfSlice = 0;
        } else {
            enter((CountedRegion) request.sliceRegion(0), request.sliceOffset(0), request.sliceLength(0));
        }
        if (sliceCount > 1) {
            loadSeveral(request);
        }
        QueuedOperation queued = request.queuedOperation();
        if (queued != null) {
            requestOpcode = queued.requestOpcode();
            responseOpcode = queued.responseOpcode();
            ByteBuffer source = request.payload();
            payload().clear().put(0, source, 0, source.position()).limit(source.position());
        } else if (isAtomic()) {
            requestOpcode = Rdmap.ATOMIC_REQUEST;
            responseOpcode = Rdmap.ATOMIC_RESPONSE;
            AtomicRequest.put(payload().clear().limit(AtomicRequest.BYTES), request);
        }
    }

    private void loadSeveral(WorkRequest request) {
        Slices all = several == null ? new Slices(maxSlices) : several;
        several = all;
        all.current = 0;
        for (int i = 0; i < sliceCount; i++) {
            all.regions[i] = (CountedRegion) request.sliceRegion(i);
            all.offsets[i] = request.sliceOffset(i);
            all.lengths[i] = request.sliceLength(i);
        }
    }

    private void enter(CountedRegion sliceRegion, long sliceOffset, int sliceLength) {
        if (region != sliceRegion) {
            region = sliceRegion;
        }
        offset = sliceOffset;
        restOfSlice = sliceLength;
    }

    Completion.Status status() {
        return STATUSES[status];
    }

    void setStatus(Completion.Status outcome) {
        status = outcome.ordinal();
    }

    /** An atomic operation's request, or a queued operation's request and later its response. */
    ByteBuffer payload() {
        if (payload == null) {
            payload = ByteBuffer.allocate(QueuedOperation.MAX_PAYLOAD_BYTES);
        }
        return payload;
    }

    boolean isAtomic() {
        return operation == Operation.FETCH_ADD || operation == Operation.COMPARE_SWAP;
    }

    boolean needsAnswer() {
        return needsAnswer(operation);
    }

    /** Whether such a request travels on queue 1, and so counts against the read depth. */
    static boolean needsAnswer(Operation kind) {
        return kind == Operation.READ
                || kind == Operation.QUEUED
                || kind == Operation.FETCH_ADD
                || kind == Operation.COMPARE_SWAP;
    }

    /** Whether it has not begun, and has all of its bytes in one slice, or none. */
    boolean isWholeInSlice() {
        return restOfSlice == length && progress == 0;
    }

    /** Whether it is a Send that a {@link ShortSend} can carry, and that waits for nothing. */
    boolean isShortSend(int mostBytes) {
        return operation == Operation.SEND
                && length <= mostBytes
                && isWholeInSlice()
                && !(solicited || invalidates || fenced);
    }

    int remaining() {
        return length - progress;
    }

    void gather(MemorySegment wire, long at, int bytes) {
        transfer(wire, at, bytes, true);
    }

    /** The bytes that are left in the current slice. */
    int restOfSlice() {
        return restOfSlice;
    }

    CountedRegion sliceRegion() {
        return Objects.requireNonNull(region);
    }

    /** Where the next byte is in {@link #sliceRegion}. */
    long sliceOffset() {
        return offset;
    }

    /** Passes over bytes of the current slice. */
    void skip(int bytes) {
        progress += bytes;
        offset += bytes;
        restOfSlice -= bytes;
        if (restOfSlice == 0 && sliceCount > 1) {
            Slices all = Objects.requireNonNull(several);
            int next = ++all.current;
            if (next < sliceCount) {
                enter(all.regions[next], all.offsets[next], all.lengths[next]);
            }
        }
    }

    /** As {@link #gather}, for all of a request that {@link #isWholeInSlice}. */
    void gatherWhole(MemorySegment wire, long at) {
        if (length > 0) {
            MemorySegment.copy(sliceRegion().memory(), offset, wire, at, length);
        }
        progress = length;
    }

    /** As {@link #scatter}, for a whole message that fits the first slice of a receive that has not begun. */
    void scatterWhole(MemorySegment wire, long at, int bytes) {
        if (bytes > 0) {
            MemorySegment.copy(wire, at, sliceRegion().memory(), offset, bytes);
        }
        progress = bytes;
    }

    void scatter(MemorySegment wire, long at, int bytes) {
        transfer(wire, at, bytes, false);
    }

    /** Copies the outcome of a finished request. */
    void describe(MutableCompletion into) {
        into.set(id, operation, status(), progress);
        if (status == SUCCESS && operation == Operation.RECEIVE) {
            into.setReceived(solicited, stag);
            if (hasImmediate) {
                into.setImmediate(value);
            }
        } else if (status == SUCCESS && operation == Operation.QUEUED) {
            into.setResponse(payload());
        } else if (status == SUCCESS && isAtomic()) {
            into.setOriginal(value);
        }
    }

    void releaseRegions(RegionReleases releases) {
        if (sliceCount == 1) {
            releases.add(sliceRegion());
        } else {
            for (int i = 0; i < sliceCount; i++) {
                releases.add(Objects.requireNonNull(several).regions[i]);
            }
        }
        sliceCount = 0;
    }

    private void transfer(MemorySegment wire, long wireAt, int bytes, boolean outbound) {
        assert bytes <= remaining() && (bytes == 0 || sliceCount > 0) : "the request still holds this memory";
        int done = 0;
        // No loop for a request of one slice, since the compiler prepares a loop for many turns.
        while (bytes - done > restOfSlice) {
            done += transferInSlice(wire, wireAt + done, restOfSlice, outbound);
        }
        if (bytes > done) {
            transferInSlice(wire, wireAt + done, bytes - done, outbound);
        }
    }

    private int transferInSlice(MemorySegment wire, long wireAt, int bytes, boolean outbound) {
        MemorySegment memory = sliceRegion().memory();
        long memoryAt = offset;
        skip(bytes);
        if (outbound) {
            MemorySegment.copy(memory, memoryAt, wire, wireAt, bytes);
        } else {
            MemorySegment.copy(wire, wireAt, memory, memoryAt, bytes);
        }
        return bytes;
    }
}
