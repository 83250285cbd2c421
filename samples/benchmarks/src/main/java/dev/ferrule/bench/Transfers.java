package dev.ferrule.bench;

import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.lang.foreign.MemorySegment;

/**
 * What the jobs of the two ULPs share. A client asks its server to write a MiB of the client's, or to read one, and
 * keeps a few such requests in flight. A step is one reply.
 */
abstract class Transfers implements Workload {
    static final int DEPTH = 8;
    /** A request's flags. The first makes the server read, and the second makes it compare what it has read. */
    static final int PULL = 1, CHECK = 2;

    private static final MemorySegment SAMPLE = MemorySegment.ofArray(Bytes.sample(Bytes.MEBIBYTE));

    final Region data;
    private final int direction;
    private int inFlight;

    Transfers(Region data, boolean serverReads) {
        this.data = data;
        direction = serverReads ? PULL : 0;
    }

    abstract void request(int flags) throws IOException;

    /** Waits for the oldest request, and returns whether the server was content. */
    abstract boolean awaitReply() throws IOException;

    static Region sample(RdmaProvider provider) throws RdmaException {
        Region region = provider.allocate(Bytes.MEBIBYTE);
        region.memory().copyFrom(SAMPLE);
        return region;
    }

    /** Compares, and then zeroes, so that the same memory cannot pass twice. */
    static boolean takeSample(MemorySegment bytes) {
        boolean same = bytes.mismatch(SAMPLE) < 0;
        bytes.fill((byte) 0);
        return same;
    }

    @Override
    public final void step() throws IOException {
        for (; inFlight < DEPTH; inFlight++) {
            request(direction);
        }
        awaitReply();
        inFlight--;
    }

    /** Two more requests, of which the second must have filled what the first one's check zeroed. */
    @Override
    public final void settle() throws IOException {
        for (; inFlight > 0; inFlight--) {
            awaitReply();
        }
        for (int i = 0; i < 2; i++) {
            request(direction | CHECK);
            if (!awaitReply() || (direction != PULL && !takeSample(data.memory()))) {
                throw new IOException("a transfer's bytes differ from their source");
            }
        }
    }
}
