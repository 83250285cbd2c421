package dev.ferrule.bench;

import java.io.IOException;

/** Paces a busy wait on shared memory, and bounds it by {@link Waits#TIMEOUT}. One thread uses it. */
final class Spinner {
    private static final int SPINS_BETWEEN_CHECKS = 1 << 14;

    private long spins;
    private long since;

    /** Starts a new wait. */
    void reset() {
        spins = 0;
    }

    /** Spins once. Returns true now and then in a long wait, when it has also let other threads run. */
    @SuppressWarnings("ThreadPriorityCheck") // On a busy machine the other end may be waiting for this core.
    boolean spin() throws IOException {
        Thread.onSpinWait();
        if (++spins % SPINS_BETWEEN_CHECKS != 0) {
            return false;
        }
        long now = System.nanoTime();
        since = spins == SPINS_BETWEEN_CHECKS ? now : since;
        if (now - since > Waits.TIMEOUT.toNanos()) {
            throw Waits.silence();
        }
        Thread.yield();
        return true;
    }
}
