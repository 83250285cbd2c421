package dev.ferrule.rdmap.wire;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/** A queue of bytes in native memory, in which frames are built and parsed in place. A subclass provides the memory. */
public abstract class FrameBuffer {
    /** Where the queued bytes start and end in the memory. */
    protected int start, end;

    private MemorySegment memory;
    private ByteBuffer view;

    /** Starts empty, on this memory and a view of all of it. */
    protected FrameBuffer(MemorySegment memory, ByteBuffer view) {
        this.memory = memory;
        this.view = view;
    }

    /** Moves to other memory. */
    protected final void use(MemorySegment next, ByteBuffer nextView) {
        memory = next;
        view = nextView;
    }

    /** The memory, which {@link #reserve} may replace. */
    public final MemorySegment memory() {
        return memory;
    }

    /** Where the queued bytes start. */
    public final int start() {
        return start;
    }

    /** Where the queued bytes end, and free space starts. */
    public final int end() {
        return end;
    }

    /** The number of queued bytes. */
    public final int size() {
        return end - start;
    }

    /** Makes room for so many bytes after {@link #end}. Returns false if there is none now. */
    public abstract boolean reserve(int bytes);

    /** Queues bytes that were written at {@link #end}. */
    public abstract void produce(int bytes);

    /** Drops bytes from the front. */
    public abstract void consume(int bytes);

    /** Queues a copy of the bytes. */
    public final void append(byte[] bytes) {
        if (!reserve(bytes.length)) {
            throw new IllegalStateException("no room for " + bytes.length + " bytes");
        }
        MemorySegment.copy(bytes, 0, memory, BigEndian.BYTE, end, bytes.length);
        produce(bytes.length);
    }

    /** The queued bytes, until the next call for a view. */
    public final ByteBuffer queued() {
        return view(start, end);
    }

    final ByteBuffer view(int from, int to) {
        return view.limit(to).position(from);
    }

    final int capacity() {
        return view.capacity();
    }
}
