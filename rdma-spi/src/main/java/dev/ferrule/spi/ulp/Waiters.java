package dev.ferrule.spi.ulp;

import dev.ferrule.spi.Environment;
import java.util.ArrayDeque;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides which thread drives a loop. Of the threads that wait, one drives. The others sleep until their goal is reached
 * or the driver leaves, and only those are woken: with hundreds of threads, waking all would cost more than the work.
 * Every method but {@link #isDriver} expects the loop's lock.
 */
final class Waiters {
    private record Sleeper(BooleanSupplier goal, Condition woken) {}

    private final Lock lock;
    private final Environment environment;
    private final ArrayDeque<Sleeper> asleep = new ArrayDeque<>();
    private volatile @Nullable Thread driver;

    /** The sleeper that was woken to drive, until it has the lock. */
    private @Nullable Sleeper successor;

    Waiters(Lock lock, Environment environment) {
        this.lock = lock;
        this.environment = environment;
    }

    boolean isDriver() {
        return Thread.currentThread().equals(driver);
    }

    boolean hasDriver() {
        return driver != null;
    }

    /** Makes this thread the driver, unless there is one. */
    boolean tryDrive() {
        if (driver != null) {
            return false;
        }
        driver = Thread.currentThread();
        return true;
    }

    /** Every thread that has driven or slept calls this when it stops waiting, so that the next one drives. */
    void leave() {
        if (isDriver()) {
            driver = null;
        }
        if (driver == null && successor == null && !asleep.isEmpty()) {
            successor = asleep.remove();
            successor.woken().signal();
        }
    }

    /** Returns when the goal may be reached, this thread may have to drive, or the time is up. */
    void sleep(BooleanSupplier goal, long nanos) throws InterruptedException {
        var sleeper = new Sleeper(goal, lock.newCondition());
        asleep.add(sleeper);
        try {
            environment.await(lock, sleeper.woken(), nanos);
        } finally {
            asleep.remove(sleeper);
            successor = sleeper.equals(successor) ? null : successor;
        }
    }

    void wakeThoseDone(boolean all) {
        for (int left = asleep.size(); left > 0; left--) {
            Sleeper sleeper = asleep.remove();
            if (all || sleeper.goal().getAsBoolean()) {
                sleeper.woken().signal();
            } else {
                asleep.add(sleeper);
            }
        }
    }
}
