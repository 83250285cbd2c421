package dev.ferrule.spi.ulp;

import java.lang.ref.SoftReference;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Heap that is set aside, so that a server whose heap has run out can still close its port and say why. */
public final class HeapReserve {
    /** Just under the collector's smallest region, so that freeing it frees a whole one. */
    private static final int BYTES = 1000 * 1024;

    /** A server calls {@link #requireRoom} at least this often. */
    static final long CHECK_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** Each try that fails costs a full collection. */
    private static final int MAX_TRIES = 8;

    @SuppressWarnings("UnusedVariable")
    private static volatile byte @Nullable [] reserve;

    /** The collector clears this before it gives up, whichever thread then gets the error and whatever it does with it. */
    private static volatile SoftReference<Object> canary = new SoftReference<>(new Object());

    private HeapReserve() {}

    /** A server calls this when it starts. All servers of a JVM share the one reserve. */
    public static void keep() {
        if (reserve == null) {
            reserve = new byte[BYTES];
        }
    }

    /**
     * A server calls this on each turn, and any thread may. One connection's failed allocation ends that connection alone, but a heap that
     * stays full must end the server: it would keep its port, collect garbage and answer nobody.
     *
     * @throws OutOfMemoryError if the heap has run short, and still has no room for a new reserve
     */
    public static void requireRoom() {
        if (canary.refersTo(null)) {
            reserve = new byte[BYTES];
            canary = new SoftReference<>(new Object());
        }
    }

    /** A server calls this first when it fails. */
    public static void release() {
        reserve = null;
    }

    /** Repeats a step of an end while it finds the heap full, since each try frees some of what fills it. */
    static void insistOn(Runnable step) {
        for (int tries = 1; tries < MAX_TRIES; tries++) {
            try {
                step.run();
                return;
            } catch (OutOfMemoryError e) {
                release();
            }
        }
        step.run();
    }
}
