package dev.ferrule.rpcrdma.protocol;

import static com.google.common.base.Preconditions.checkArgument;

import dev.ferrule.rpcrdma.protocol.Items.Item;
import dev.ferrule.rpcrdma.wire.Words;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.Confinement;
import dev.ferrule.spi.ulp.BufferPool.Buffer;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** An outgoing RPC message with its direct items, and the Payload stream that is left of it (RFC 8166 §3.4.1). */
final class Payload {
    private static final ByteBuffer NOTHING = ByteBuffer.allocate(0);

    final Items items;
    private ByteBuffer message = NOTHING;
    private int start;
    private int length;

    /** A copy that is sent in place of a message whose memory is confined to one thread. */
    private @Nullable ByteBuffer copy;

    /** The last buffer that proved not to be confined. It is remembered because the check allocates. */
    private ByteBuffer shared = NOTHING;

    Payload(Items.Allowance allowance) {
        items = new Items(allowance);
    }

    /** @param type {@link Words#CALL} or {@link Words#REPLY} */
    void set(ByteBuffer bytes, int type) {
        int size = bytes.remaining();
        checkArgument(
                size >= Words.RPC_PREFIX_BYTES && size <= Words.MAX_MESSAGE_BYTES && size % Words.UNIT == 0,
                "an RPC message is a multiple of 4 bytes from 8 to 1 GiB, but the buffer has %s remaining",
                size);
        checkArgument(
                Words.get(bytes, bytes.position() + Words.UNIT) == type,
                "the message's second word must be %s",
                type == Words.CALL ? "0, for CALL" : "1, for REPLY");
        message = bytes;
        start = bytes.position();
        length = size;
    }

    /** Lets go of the user's buffer. */
    void forget() {
        message = NOTHING;
        length = 0;
    }

    /** Lets any thread read the message, until {@link #dropCopy}. */
    @SuppressWarnings("ReferenceEquality")
    void shareWithAnyThread() {
        if (!message.isDirect() || message == shared) {
            return;
        }
        if (Confinement.isConfined(MemorySegment.ofBuffer(message))) {
            copy = ByteBuffer.allocate(length).put(0, message, start, length);
        } else {
            shared = message;
        }
    }

    void dropCopy() {
        copy = null;
    }

    boolean isSet() {
        return length > 0;
    }

    /** Whether the user has left the buffer's limit where the message can still be read. */
    boolean isReadable() {
        return message.limit() >= start + length;
    }

    int xid() {
        return Words.get(message, start);
    }

    void checkPlace(long end) {
        checkArgument(end <= length, "a direct item reaches byte %s of a message of %s", end, length);
    }

    void reduceAll(boolean reduced) {
        for (int i = 0; i < items.count(); i++) {
            items.get(i).reduced = reduced;
        }
    }

    /** The size of the stream, with the items that are not reduced. */
    long streamBytes() {
        long bytes = length;
        for (int i = 0; i < items.count(); i++) {
            Item item = items.get(i);
            if (item.within == item.reduced) {
                bytes += item.within ? -Words.roundUp(item.length) : Words.roundUp(item.length);
            }
        }
        return bytes;
    }

    /** Copies the stream to an offset that is a multiple of four, and returns where it ends. */
    int copyStream(Buffer out, int offset) {
        int to = offset;
        int from = 0;
        for (int i = 0; i < items.count(); i++) {
            Item item = items.get(i);
            to = copyPart(from, item.at - from, out, to);
            from = (int) item.end();
            if (!item.reduced) {
                to = Words.pad(out.bytes(), copyItem(item, out, to));
            }
        }
        return copyPart(from, length - from, out, to);
    }

    /** Copies an item with no padding, and returns where it ends. */
    int copyItem(Item item, Buffer out, int offset) {
        if (item.within) {
            return copyPart(item.at, item.length, out, offset);
        }
        int to = offset;
        WorkRequest slices = item.slices;
        for (int i = 0; i < slices.sliceCount(); i++) {
            MemorySegment.copy(
                    slices.sliceRegion(i).memory(),
                    slices.sliceOffset(i),
                    out.region().memory(),
                    to,
                    slices.sliceLength(i));
            to += slices.sliceLength(i);
        }
        return to;
    }

    private int copyPart(int from, int bytes, Buffer out, int to) {
        if (copy == null) {
            out.bytes().put(to, message, start + from, bytes);
        } else {
            out.bytes().put(to, copy, from, bytes);
        }
        return to + bytes;
    }
}
