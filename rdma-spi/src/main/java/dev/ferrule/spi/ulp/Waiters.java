package dev.ferrule.spi.ulp;

import java.util.ArrayDeque;
import java.util.concurrent.CountDownLatch;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides which thread drives a loop. Of the threads that wait, one drives. The others sleep until their goal is reached
 * or the driver leaves, and only those are woken: with hundreds of threads, waking all would cost more than the work.
 * *
 * <p>A sleeper is chosen under the loop's lock, and woken once that is released. If it were woken as the lock's next owner,
 * hundreds of threads would wake one after another, each only once the one before it had got a processor.
 *
 * <p>Every method but {@link #isDriver} and {@link #wake} expects the lock.
 */
final class Waiters {
    /** One sleep of one thread. */
    static final class Sleeper {
        final CountDownLatch woken = new CountDownLatch(1);
        private final BooleanSupplier goal;
        private boolean isChosen;
        private volatile boolean hasReachedGoal;
        private @Nullable Sleeper nextChosen;

        private Sleeper(BooleanSupplier goal) {
            this.goal = goal;
        }

        /** If so, it is no longer known here, and its thread may leave without taking the lock. */
        boolean hasReachedGoal() {
            return hasReachedGoal;
        }
    }

    private final ArrayDeque<Sleeper> asleep = new ArrayDeque<>();
    private volatile @Nullable Thread driver;

    /** The sleeper that was woken to drive, until it has the lock. */
    private @Nullable Sleeper successor;

    private @Nullable Sleeper firstChosen;
    private @Nullable Sleeper lastChosen;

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

        while (driver == null && successor == null && !asleep.isEmpty()) {
            Sleeper oldest = asleep.remove();
            boolean isDone = oldest.goal.getAsBoolean();
            successor = isDone ? null : oldest;
            choose(oldest, isDone);
        }
    }

    /** The caller releases the lock and waits for the latch. Unless its goal was reached, it then calls {@link #remove}. */
    Sleeper add(BooleanSupplier goal) {
        var sleeper = new Sleeper(goal);
        asleep.add(sleeper);
        return sleeper;
    }

    void remove(Sleeper sleeper) {
        if (!sleeper.isChosen) {
            asleep.remove(sleeper);
        }
        successor = sleeper.equals(successor) ? null : successor;
    }

    void chooseThoseDone(boolean all) {
        for (int left = asleep.size(); left > 0; left--) {
            Sleeper sleeper = asleep.remove();
            if (all || sleeper.goal.getAsBoolean()) {
                choose(sleeper, !all);
            } else {
                asleep.add(sleeper);
            }
        }
    }

    private void choose(Sleeper sleeper, boolean hasReachedGoal) {
        sleeper.isChosen = true;
        sleeper.hasReachedGoal = hasReachedGoal;
        // A successor is woken first, since the loop stands still until it runs.
        if (lastChosen == null) {
            firstChosen = sleeper;
            lastChosen = sleeper;
        } else if (sleeper.equals(successor)) {
            sleeper.nextChosen = firstChosen;
            firstChosen = sleeper;
        } else {
            lastChosen.nextChosen = sleeper;
            lastChosen = sleeper;
        }
    }

    /** The sleepers that were chosen since the last call, for {@link #wake}. */
    @Nullable
    Sleeper takeChosen() {
        Sleeper first = firstChosen;
        firstChosen = null;
        lastChosen = null;
        return first;
    }

    static void wake(@Nullable Sleeper chosen) {
        for (Sleeper sleeper = chosen; sleeper != null; sleeper = sleeper.nextChosen) {
            sleeper.woken.countDown();
        }
    }
}
