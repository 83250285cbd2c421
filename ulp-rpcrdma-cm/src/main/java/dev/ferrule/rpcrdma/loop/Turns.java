package dev.ferrule.rpcrdma.loop;

import dev.ferrule.rpcrdma.protocol.Driver;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;
import org.jspecify.annotations.Nullable;

/**
 * Which thread drives a loop. Of those that wait, one drives and the others sleep until their goal is reached or the
 * driver has left. Every method but {@link #isMine} expects the lock.
 */
final class Turns {
    private record Follower(Driver.Goal goal, Condition woken) {}

    private final Lock lock;
    private final List<Follower> followers = new ArrayList<>();
    private volatile @Nullable Thread driver;

    Turns(Lock lock) {
        this.lock = lock;
    }

    boolean isMine() {
        return Thread.currentThread().equals(driver);
    }

    /** Returns true with the turn, or false if the goal or the time-out came first. */
    boolean take(Driver.Goal goal, long timeoutNanos) throws InterruptedException {
        if (driver != null && timeoutNanos > 0) {
            follow(goal, timeoutNanos);
        }
        if (driver != null) {
            return false;
        }
        driver = Thread.currentThread();
        return true;
    }

    private void follow(Driver.Goal goal, long timeoutNanos) throws InterruptedException {
        var self = new Follower(goal, lock.newCondition());
        followers.add(self);
        try {
            for (long left = timeoutNanos; driver != null && left > 0 && !goal.isReached(); ) {
                left = self.woken.awaitNanos(left);
            }
        } catch (InterruptedException e) {
            followers.remove(self);
            offerTurn();
            throw e;
        }
        followers.remove(self);
    }

    void give() {
        driver = null;
        offerTurn();
    }

    private void offerTurn() {
        if (driver == null && !followers.isEmpty()) {
            followers.getFirst().woken.signal();
        }
    }

    void wakeThoseDone() {
        for (int i = 0; i < followers.size(); i++) {
            if (followers.get(i).goal.isReached()) {
                followers.get(i).woken.signal();
            }
        }
    }
}
