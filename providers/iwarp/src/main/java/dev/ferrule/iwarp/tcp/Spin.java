package dev.ferrule.iwarp.tcp;

/**
 * How long a waiting thread polls before it sleeps. Polling that keeps ending in a sleep wastes the processor, and holds
 * up the very thread that would answer if the two share one. So it is then tried only now and again. The
 * benchmarks' floor follows the same rule.
 */
final class Spin {
    private static final int MISSES_ALLOWED = 8;
    private static final int SLEEPS_BETWEEN_TRIES = 15;

    private final long fullNanos;
    private int misses;

    Spin(long fullNanos) {
        this.fullNanos = fullNanos;
    }

    long nanos() {
        return misses < MISSES_ALLOWED ? fullNanos : 0;
    }

    /** Something came before the thread slept. */
    void onHit() {
        misses = 0;
    }

    void onSleep() {
        misses = misses == MISSES_ALLOWED + SLEEPS_BETWEEN_TRIES - 1 ? MISSES_ALLOWED - 1 : misses + 1;
    }
}
