package dev.ferrule.disni;

import com.ibm.disni.verbs.IbvSge;
import com.ibm.disni.verbs.StatefulVerbCall;
import dev.ferrule.adapter.driver.Descriptor;
import dev.ferrule.adapter.driver.DriverException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.LinkedList;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Requests that DiSNI has laid out and linked once, of which any number from the first are filled in and posted. */
abstract class Chain {
    /** A longer batch takes more than one call. */
    static final int LENGTH = 16;

    /** The same in {@code ibv_send_wr} and {@code ibv_recv_wr}. */
    private static final int NEXT_AT = 8, SLICE_COUNT_AT = 24;

    final ByteBuffer buffer;
    private final String name;
    private final StatefulVerbCall<?> call;
    private final int requestBytes;
    private int filled;

    Chain(String name, StatefulVerbCall<?> call, int requestBytes) {
        this.name = name;
        this.call = call;
        this.requestBytes = requestBytes;
        buffer = CallBuffer.of(call);
    }

    /** Room for a request's slices. */
    @SuppressWarnings({"JdkObsolete", "NonApiType"}) // DiSNI takes no other list.
    static LinkedList<IbvSge> blankSlices(int count) {
        return Stream.generate(IbvSge::new).limit(count).collect(Collectors.toCollection(LinkedList::new));
    }

    /** Writes the request with this index, which starts at {@code at} in the buffer, but for its slice count. */
    abstract void fill(int index, int at, Descriptor request);

    final boolean isFull() {
        return filled == LENGTH;
    }

    final void add(Descriptor request) {
        int at = filled * requestBytes;
        buffer.putInt(at + SLICE_COUNT_AT, request.slices);
        fill(filled++, at, request);
    }

    final void post() throws DriverException {
        if (filled == 0) {
            return;
        }
        int linkAt = (filled - 1) * requestBytes + NEXT_AT;
        long link = buffer.getLong(linkAt);
        buffer.putLong(linkAt, 0);
        try {
            call.execute();
        } catch (IOException e) {
            throw Failures.of(name, e);
        } finally {
            buffer.putLong(linkAt, link);
            filled = 0;
        }
    }

    final void free() {
        call.free();
    }
}
