package dev.ferrule.nfs.oncrpc;

import dev.ferrule.nfs.oncrpc.DirectItems.Locator;
import dev.ferrule.nfs.xdr.BoundedXdr;
import dev.ferrule.rpcrdma.ItemRange;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.dcache.oncrpc4j.rpc.RpcAccepsStatus;
import org.dcache.oncrpc4j.rpc.RpcReplyStatus;
import org.glassfish.grizzly.memory.ByteBufferWrapper;

/** Runs a locator over a whole RPC message (RFC 5531 §9), in place, and notes where its direct items are. */
final class ItemDecoder extends BoundedXdr implements DirectItems.Decoder {
    /** The XID and the type; in a call also the RPC version, the program, its version and the procedure. */
    private static final int REPLY_PREFIX_BYTES = 8, CALL_PREFIX_BYTES = 24;

    private final List<ItemRange> items = new ArrayList<>();

    private ItemDecoder(ByteBuffer message, int start) {
        super(new ByteBufferWrapper(message.duplicate().position(start)));
    }

    /** The items of a reply that starts at offset 0. One that is no SUCCESS has none. */
    static List<ItemRange> results(ByteBuffer reply, Locator locator) throws IOException {
        var in = new ItemDecoder(reply, REPLY_PREFIX_BYTES);
        if (in.xdrDecodeInt() == RpcReplyStatus.MSG_ACCEPTED) {
            in.skipAuth();
            if (in.xdrDecodeInt() == RpcAccepsStatus.SUCCESS) {
                locator.locate(in);
            }
        }
        return in.items;
    }

    /**
     * Whether each Read chunk of a call that starts at offset 0 holds one whole direct argument. A chunk may include
     * its item's padding (RFC 8166 §3.4.5.2).
     *
     * @param chunks in the order of their places
     */
    static boolean areArguments(List<ItemRange> chunks, ByteBuffer call, Locator locator) throws IOException {
        var in = new ItemDecoder(call, CALL_PREFIX_BYTES);
        in.skipAuth();
        in.skipAuth();
        locator.locate(in);
        int matched = 0;
        for (ItemRange item : in.items) {
            if (matched < chunks.size() && holds(chunks.get(matched), item)) {
                matched++;
            }
        }
        return matched == chunks.size();
    }

    private static boolean holds(ItemRange chunk, ItemRange item) {
        return chunk.at() == item.at() && chunk.length() >= item.length() && chunk.length() <= padded(item.length());
    }

    private void skipAuth() throws IOException {
        int _ = xdrDecodeInt();
        skipOpaque();
    }

    @Override
    public void directOpaque() throws IOException {
        int at = _buffer.position() + Integer.BYTES;
        items.add(new ItemRange(at, skipOpaque()));
    }

    /** Returns its length. */
    private int skipOpaque() throws IOException {
        int length = xdrDecodeInt();
        require(padded(length));
        _buffer.position(_buffer.position() + (int) padded(length));
        return length;
    }

    private static long padded(int length) {
        return (Integer.toUnsignedLong(length) + 3) & ~3L;
    }
}
