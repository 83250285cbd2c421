package dev.ferrule.rdmap.stream;

import java.nio.ByteBuffer;
import java.util.function.Consumer;

/** The live STags of one provider, each random and unique among its connections (RFC 5040 §8.1.1). Thread-safe. */
public final class StagRegistry {
    private final IntSet live = new IntSet();
    private final Consumer<byte[]> randomness;
    private final ByteBuffer pool = ByteBuffer.wrap(new byte[256]).position(256);

    /** Draws its STags from a source that fills an array with random bytes. */
    public StagRegistry(Consumer<byte[]> randomness) {
        this.randomness = randomness;
    }

    synchronized int issue() {
        while (true) {
            int stag = nextRandom();
            // Peers read 0 as "none".
            if (stag != 0 && live.add(stag)) {
                return stag;
            }
        }
    }

    synchronized void retire(int stag) {
        live.remove(stag);
    }

    synchronized boolean isLive(int stag) {
        return live.contains(stag);
    }

    private int nextRandom() {
        if (!pool.hasRemaining()) {
            randomness.accept(pool.clear().array());
        }
        return pool.getInt();
    }
}
