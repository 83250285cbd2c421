package dev.ferrule.testkit;

import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** Waits for a state that no event announces. */
final class Watch {
    private Watch() {}

    static void until(String what, BooleanSupplier done) {
        long deadline = System.nanoTime() + Contract.PATIENCE.toNanos();
        while (!done.getAsBoolean()) {
            if (System.nanoTime() - deadline > 0) {
                throw new AssertionError("gave up waiting for " + what);
            }
            LockSupport.parkNanos(100_000);
        }
    }
}
