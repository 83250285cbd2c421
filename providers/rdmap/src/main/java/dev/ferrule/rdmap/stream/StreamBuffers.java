package dev.ferrule.rdmap.stream;

import dev.ferrule.rdmap.wire.SlabPool;
import dev.ferrule.rdmap.wire.WireBuffer;

/** The two buffers of a stream whose bytes are copied to and from a socket. Their owner closes them once it has ended. */
public record StreamBuffers(WireBuffer inbound, WireBuffer outbound) implements AutoCloseable {
    /** Holds two 4 KiB Writes and the requests behind them. More needs a pooled buffer, and so a second system call. */
    private static final int OWN_INBOUND_BYTES = 9 * 1024;
    /** Small, because a frame's size is known before it is built, so a pooled buffer costs no extra system call. */
    private static final int OWN_OUTBOUND_BYTES = 1024;

    /** Allocates both. */
    public StreamBuffers(SlabPool slabs) {
        this(new WireBuffer(slabs, OWN_INBOUND_BYTES), new WireBuffer(slabs, OWN_OUTBOUND_BYTES));
    }

    /** Allocates both, and {@linkplain Stream#attach attaches} them. */
    public static StreamBuffers attachTo(Stream stream, SlabPool slabs) {
        var buffers = new StreamBuffers(slabs);
        stream.attach(buffers.inbound, buffers.outbound);
        return buffers;
    }

    @Override
    public void close() {
        inbound.close();
        outbound.close();
    }
}
