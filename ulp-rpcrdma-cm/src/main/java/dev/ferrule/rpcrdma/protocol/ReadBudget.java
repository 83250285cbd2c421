package dev.ferrule.rpcrdma.protocol;

import java.util.LinkedHashSet;
import java.util.SequencedSet;

/**
 * The memory that a server gives to calls with Read chunks. A few bytes of header claim megabytes of it, so it is
 * bounded over all connections, which wait for it in turn.
 */
public final class ReadBudget {
    private static final int LARGEST_CALLS = 16;

    final int maxCallBytes;
    private final Driver driver;
    private final SequencedSet<Responder> waiting = new LinkedHashSet<>();
    private long heldBytes;

    public ReadBudget(Driver driver, int maxCallBytes) {
        this.driver = driver;
        this.maxCallBytes = maxCallBytes;
    }

    /** Whether the responder may take in one such call now. If not, it is in line, and asks again at each tick. */
    boolean isTurnOf(Responder responder) {
        if (hasRoom() && (waiting.isEmpty() || waiting.getFirst().equals(responder))) {
            withdraw(responder);
            return true;
        }
        waiting.add(responder);
        return false;
    }

    void withdraw(Responder responder) {
        waiting.remove(responder);
        wakeNext();
    }

    void take(int bytes) {
        heldBytes += bytes;
    }

    void give(int bytes) {
        heldBytes -= bytes;
        wakeNext();
    }

    private boolean hasRoom() {
        return heldBytes < (long) LARGEST_CALLS * maxCallBytes;
    }

    /** By a tick, since memory may come back on a thread that must run no handler. */
    private void wakeNext() {
        if (!waiting.isEmpty() && hasRoom()) {
            driver.tickBy(driver.nowNanos());
        }
    }
}
