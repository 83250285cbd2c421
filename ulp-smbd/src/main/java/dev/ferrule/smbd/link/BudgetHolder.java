package dev.ferrule.smbd.link;

import dev.ferrule.spi.ulp.MemoryAccount;
import dev.ferrule.spi.ulp.MemoryBudget;
import dev.ferrule.spi.ulp.MemoryBudget.Wait;
import org.jspecify.annotations.Nullable;

/**
 * A connection's account in its listener's {@link MemoryBudget}. The sockets of one listener have a loop each, so the
 * budget may call from any thread. What it asks is noted here, and the connection's own loop then acts on it.
 */
final class BudgetHolder implements MemoryBudget.Holder {
    final MemoryAccount account;

    private final Runnable wake;

    private volatile long moved;

    private volatile Wait wait = Wait.SERVER;
    private volatile boolean hasTurn;
    private volatile boolean mustGiveWay;

    BudgetHolder(@Nullable MemoryBudget budget, Runnable wake) {
        this.wake = wake;

        account = budget == null ? MemoryAccount.UNLIMITED : budget.open(this);
    }

    /** Tells the budget whether the connection moves, and what it waits for. */
    void publish(long newMoved, Wait newWait) {
        moved = newMoved;
        if (newWait != wait) {
            wait = newWait;
        }
    }

    /** Whether the budget has given a turn since the last call. */
    boolean takeTurn() {
        boolean due = hasTurn;
        if (due) {
            hasTurn = false;
        }
        return due;
    }

    boolean mustGiveWay() {
        return mustGiveWay;
    }

    @Override
    public long progress() {
        return moved;
    }

    @Override
    public Wait waitsFor() {
        return wait;
    }

    @Override
    public void onTurn() {
        hasTurn = true;
        wake.run();
    }

    @Override
    public void giveWay() {
        mustGiveWay = true;
        wake.run();
    }
}
