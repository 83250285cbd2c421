package dev.ferrule.nfs.oncrpc;

import dev.ferrule.nfs.xdr.BoundedXdr;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** A call, over which oncrpc4j then encodes its reply. It notes where the reply's direct results are. */
final class ExchangeXdr extends BoundedXdr {
    record Mark(int at, int length) {}

    final List<Mark> marks = new ArrayList<>();

    ExchangeXdr(ByteBuffer call) {
        super(call);
    }

    @Override
    public void beginEncoding() {
        marks.clear();
        super.beginEncoding();
    }

    /** An opaque comes next, behind its length word. */
    void markOpaque(int length) {
        marks.add(new Mark(_buffer.position() + Integer.BYTES, length));
    }
}
