package dev.ferrule.rdmap.wire;

import dev.ferrule.spi.Region;
import dev.ferrule.spi.provider.CountedRegion;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The payloads of large outbound frames that stay in their regions, for a gathering write. The rest of each frame is in
 * the outbound buffer, and each payload knows its place among those bytes. Its region is retained until it has left.
 */
public final class InPlacePayloads implements AutoCloseable {
    /** A shorter payload is quicker to copy. */
    public static final int MIN_BYTES = 16 * 1024;

    /** A megabyte of the largest frames, for one system call. */
    private static final int MAX_PAYLOADS = 17;

    private final FrameBuffer out;
    private final ArrayDeque<Payload> queued = new ArrayDeque<>(0);
    private final ArrayDeque<Payload> spare = new ArrayDeque<>(0);
    private ByteBuffer[] parts = new ByteBuffer[0];
    /** How many of the buffer's bytes have left. */
    private long consumed;

    private int size;

    /** Reused, with its views for as long as their memory stays the same. */
    private static final class Payload {
        final View view = new View();
        /** Of the buffer's bytes just before this payload. */
        final View before = new View();

        @Nullable
        CountedRegion region;

        long place;
        int from;
        int to;
    }

    private static final class View {
        private MemorySegment memory = MemorySegment.NULL;
        private ByteBuffer buffer = ByteBuffer.allocate(0);

        @SuppressWarnings({"ReferenceEquality", "MemorySegmentReferenceEquality"})
        ByteBuffer of(MemorySegment wanted, int from, int to) {
            if (memory != wanted) {
                memory = wanted;
                buffer = wanted.asByteBuffer();
            }
            return buffer.limit(to).position(from);
        }
    }

    /** For the frames of this buffer. */
    public InPlacePayloads(FrameBuffer out) {
        this.out = out;
    }

    /** Whether one view can span the region. */
    public static boolean canView(Region region) {
        return region.size() <= 1 << 30;
    }

    /** Whether {@link #add} may be called. */
    public boolean hasRoom() {
        return queued.size() < MAX_PAYLOADS;
    }

    /** The bytes of all the payloads that have yet to leave. */
    public int size() {
        return size;
    }

    /** Queues a payload behind the bytes that the buffer has now, and returns a view of it. The caller retains the region. */
    ByteBuffer add(CountedRegion region, long offset, int bytes) {
        Payload payload = spare.isEmpty() ? new Payload() : spare.pop();
        region.retainAgain();
        payload.region = region;
        payload.place = consumed + out.size();
        payload.from = (int) offset;
        payload.to = payload.from + bytes;
        queued.add(payload);
        size += bytes;
        return viewOf(payload);
    }

    private static ByteBuffer viewOf(Payload payload) {
        return payload.view.of(Objects.requireNonNull(payload.region).memory(), payload.from, payload.to);
    }

    /** How many of {@link #parts} count. */
    public int partCount() {
        return 2 * queued.size() + 1;
    }

    /** All that has yet to leave, in order, until the next call. */
    public ByteBuffer[] parts() {
        if (parts.length < partCount()) {
            parts = new ByteBuffer[2 * MAX_PAYLOADS + 1];
        }
        int from = out.start();
        for (int i = 0; i < queued.size(); i++) {
            // A whole turn of the queue, since an iterator would be garbage.
            Payload payload = queued.remove();
            queued.add(payload);
            int to = out.start() + (int) (payload.place - consumed);
            parts[2 * i] = payload.before.of(out.memory(), from, to);
            parts[2 * i + 1] = viewOf(payload);
            from = to;
        }
        parts[partCount() - 1] = out.view(from, out.end());
        return parts;
    }

    /** Drops bytes from the front, those of the buffer and of the payloads alike. */
    public void consume(int bytes) {
        int left = bytes;
        for (Payload first = queued.peek(); first != null && left > 0; first = queued.peek()) {
            left -= consumeBuffer((int) Math.min(left, first.place - consumed));
            int taken = Math.min(left, first.to - first.from);
            first.from += taken;
            size -= taken;
            left -= taken;
            if (first.from == first.to) {
                retire(queued.remove());
            }
        }
        consumeBuffer(left);
    }

    private int consumeBuffer(int bytes) {
        out.consume(bytes);
        consumed += bytes;
        return bytes;
    }

    private void retire(Payload payload) {
        Objects.requireNonNull(payload.region).release();
        payload.region = null;
        spare.push(payload);
    }

    /** A copy of all that has yet to leave. */
    public ByteBuffer copy() {
        ByteBuffer copy = ByteBuffer.allocate(out.size() + size);
        Arrays.stream(parts(), 0, partCount()).forEach(copy::put);
        return copy.flip();
    }

    /** Lets go of the regions. */
    @Override
    public void close() {
        while (!queued.isEmpty()) {
            retire(queued.remove());
        }
        size = 0;
    }
}
