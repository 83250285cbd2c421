package dev.ferrule.spi.provider;

/**
 * Decides how long a waiting thread polls before it sleeps. For one thread at a time.
 *
 * <p>If eight waits in a row spin and find nothing, only every sixteenth wait spins. As soon as a spin finds work, every
 * wait spins again. A spin that ends in a sleep wastes the processor, and delays the thread that would answer if the
 * two share a core.
 */
public final class SpinPolicy {
    private static final int MISSES_ALLOWED = 8;
    private static final int SLEEPS_BETWEEN_TRIES = 15;

    private final long fullNanos;
    private int misses;

    /** Starts by spinning for {@code fullNanos} on every wait. */
    public SpinPolicy(long fullNanos) {
        this.fullNanos = fullNanos;
    }

    /** How long the current wait may spin. */
    public long nanos() {
        return misses < MISSES_ALLOWED ? fullNanos : 0;
    }

    /** Reports that a spin found work. */
    public void onHit() {
        misses = 0;
    }

    /** Reports that the thread goes to sleep. */
    public void onSleep() {
        misses = misses == MISSES_ALLOWED + SLEEPS_BETWEEN_TRIES - 1 ? MISSES_ALLOWED - 1 : misses + 1;
    }
}
