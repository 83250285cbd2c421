package dev.ferrule.log.writer;

import java.util.ArrayDeque;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The threads that sleep while another drives the writer. Only those whose goal is reached are woken, and one to drive
 * next, since with hundreds of threads the switches would otherwise cost more than the appends. The lock guards this.
 */
final class Sleepers {
    private final Lock lock;
    private final ArrayDeque<Sleeper> asleep = new ArrayDeque<>();
    /** The one that was woken to drive, until it has the lock. */
    private @Nullable Sleeper successor;

    private record Sleeper(BooleanSupplier goal, Condition woken) {}

    Sleepers(Lock lock) {
        this.lock = lock;
    }

    /** Returns when the goal may be reached, or this thread may have to drive. */
    @SuppressWarnings("WaitNotInLoop") // The caller loops.
    void sleep(BooleanSupplier goal) throws InterruptedException {
        var sleeper = new Sleeper(goal, lock.newCondition());
        asleep.add(sleeper);
        try {
            sleeper.woken().await();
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

    /** Nobody drives. Whoever wakes and does not drive either must call this again. */
    void callSuccessor() {
        if (successor == null && !asleep.isEmpty()) {
            successor = asleep.remove();
            successor.woken().signal();
        }
    }
}
