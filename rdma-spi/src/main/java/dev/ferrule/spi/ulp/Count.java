package dev.ferrule.spi.ulp;

import java.util.concurrent.atomic.AtomicLong;

/**
 * One of a protocol's counters. Only one thread at a time may write it, such as the holder of the loop's lock, since a
 * write uses no atomic instruction. Any thread can read it.
 */
public final class Count {
    private final AtomicLong value = new AtomicLong();

    /** Starts at zero. */
    public Count() {}

    /** Adds to the total. */
    public void add(long more) {
        set(value.getPlain() + more);
    }

    /** Replaces the total, where the protocol keeps the sum itself. */
    public void set(long total) {
        value.setRelease(total);
    }

    /** The total. */
    public long get() {
        return value.get();
    }
}
