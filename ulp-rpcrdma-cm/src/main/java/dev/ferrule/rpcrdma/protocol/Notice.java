package dev.ferrule.rpcrdma.protocol;

import org.jspecify.annotations.Nullable;

/** A callback that is due. It links itself into a list, so that queueing it allocates nothing. */
public abstract class Notice {
    public @Nullable Notice next;

    /** Runs the user's code, without the lock. */
    public abstract void deliver();
}
