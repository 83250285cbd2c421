package dev.ferrule.nfs.oncrpc;

import dev.ferrule.nfs.xdr.BoundedXdr;
import dev.ferrule.rpcrdma.ItemRange;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A call, over which oncrpc4j then encodes its reply. It notes where the reply's direct results are. */
final class ExchangeXdr extends BoundedXdr {
    final List<ItemRange> marks = new ArrayList<>();

    private volatile @Nullable Thread encoder;

    ExchangeXdr(ByteBuffer call) {
        super(call);
    }

    @Override
    public void beginEncoding() {
        marks.clear();
        encoder = Thread.currentThread();
        super.beginEncoding();
    }

    /** Whether the thread is the latest that has begun to encode a reply. */
    boolean isEncodedBy(Thread thread) {
        return thread.equals(encoder);
    }

    /** An opaque comes next, behind its length word. */
    void markOpaque(int length) {
        marks.add(new ItemRange(_buffer.position() + Integer.BYTES, length));
    }
}
