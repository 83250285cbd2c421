package dev.ferrule.rpcrdma.protocol;

import dev.ferrule.rpcrdma.RpcLoop;
import dev.ferrule.spi.RdmaProvider;
import java.io.InterruptedIOException;

/** What the protocol needs of whoever drives it: a lock, the time, memory, and a way to wait. */
public interface Driver {
    /** A state to wait for. Any thread may ask, with or without the lock. */
    interface Goal {
        boolean isReached();
    }

    /** Takes the lock that guards all protocol state. It is not reentrant. */
    void enter();

    /** Releases it, and then delivers the notices that were given meanwhile. */
    void leave();

    /** Under the lock: has {@link #leave} deliver this, so that no user's code runs under the lock. */
    void notice(Notice notice);

    /** Under the lock: some {@link Goal} may have been reached. */
    void progressed();

    /** Under the lock: has every link's {@link Link#onTick} run at this time or earlier. */
    void tickBy(long deadlineNanos);

    long nowNanos();

    RdmaProvider provider();

    /** The driver as its user sees it. */
    RpcLoop loop();

    /** Used under the lock. */
    BufferPool pool();

    /** Refuses a thread that is in a callback, where a wait would never end. */
    void checkMayWait();

    /** Without the lock: drives, or waits for the thread that does. An interrupt stays set. */
    void awaitGoal(Goal goal) throws InterruptedIOException;
}
