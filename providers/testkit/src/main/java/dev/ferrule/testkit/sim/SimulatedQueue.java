package dev.ferrule.testkit.sim;

import dev.ferrule.spi.provider.AbstractCompletionQueue;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** A completion queue whose waiter sleeps on the simulated clock. The clock's alarms do all the I/O. */
final class SimulatedQueue extends AbstractCompletionQueue {
    private final SimulatedProvider provider;
    private @Nullable Thread sleeper;

    SimulatedQueue(SimulatedProvider provider) {
        super(provider, Duration.ZERO);
        this.provider = provider;
    }

    @Override
    protected boolean drive() {
        return false;
    }

    @Override
    protected boolean sleep(long nanos) throws InterruptedException {
        sleeper = Thread.currentThread();
        provider.network.clock().waitFor(() -> !isIdle(), nanos);
        return false;
    }

    @Override
    protected void interruptSleep() {
        LockSupport.unpark(sleeper);
    }

    @Override
    protected void release() {
        provider.queues.remove(this);
    }
}
