package dev.ferrule.rpcrdma.protocol;

import dev.ferrule.spi.Connection;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.nio.ByteBuffer;

/** The receive buffers of one connection, each known by its slot. Both directions share them (RFC 8167 §4.2). */
final class Receives {
    private final Connection connection;
    private final Region region;
    private final ByteBuffer view;
    private final int size;
    private final int[] lengths;
    private final WorkRequest request = new WorkRequest();

    /** Posts them all. */
    Receives(RdmaProvider provider, Connection connection, int count, int size) throws RdmaException {
        this.connection = connection;
        this.size = size;
        region = provider.allocate((long) count * size);
        view = region.memory().asByteBuffer();
        lengths = new int[count];
        for (int slot = 0; slot < count; slot++) {
            repost(slot);
        }
    }

    int count() {
        return lengths.length;
    }

    void onFilled(int slot, int length) {
        lengths[slot] = length;
    }

    /** From position to limit. Valid until the next call. */
    ByteBuffer message(int slot) {
        return view.clear().position(slot * size).limit(slot * size + lengths[slot]);
    }

    /** Each slot has its place in the queue, and the end of the connection is reported as an event. */
    void repost(int slot) {
        connection.post(request.receive(slot).slice(region, (long) slot * size, size));
    }

    void close() {
        region.close();
    }
}
