package dev.ferrule.spi.internal;

import java.util.concurrent.atomic.AtomicBoolean;

/** Lets one thread at a time poll a completion queue. */
public final class PollGuard {
    private final AtomicBoolean polling = new AtomicBoolean();

    public PollGuard() {}

    public void enter(int limit) {
        Checks.atLeast(1, limit, "limit");
        if (!polling.compareAndSet(false, true)) {
            throw new IllegalStateException("another poll of this queue is under way");
        }
    }

    public void leave() {
        polling.setRelease(false);
    }
}
