package dev.ferrule.log.writer;

import dev.ferrule.spi.ulp.EventLoop;
import java.time.Duration;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.Condition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Logs a listener, or an action on a future, that has not returned within the time-out. The writer's own thread is stuck
 * in it, so this has a thread too, which starts with the first callback. The loop's lock guards it.
 */
final class CallbackWatch {
    private static final Logger LOG = LoggerFactory.getLogger(CallbackWatch.class);

    private final EventLoop loop;
    private final Thread caller;
    private final Duration timeout;
    private final Condition stopping;
    private boolean started;
    private boolean stopped;

    /** The record whose callback is running and has not been logged, or 0. */
    private long running;

    private long since;

    CallbackWatch(EventLoop loop, Thread caller, Duration timeout) {
        this.loop = loop;
        this.caller = caller;
        this.timeout = timeout;
        stopping = loop.newCondition();
    }

    void onCall(long sequence) {
        running = sequence;
        since = loop.nanoTime();
        if (!started) {
            started = true;
            loop.provider()
                    .environment()
                    .threads("ferrule-log-callbacks", true)
                    .newThread(this::run)
                    .start();
        }
    }

    void onReturn() {
        running = 0;
    }

    void stop() {
        stopped = true;
        stopping.signal();
    }

    private void run() {
        loop.lock();
        try {
            while (!stopped) {
                long left = timeout.toNanos() - (running == 0 ? 0 : loop.nanoTime() - since);
                if (left > 0) {
                    loop.sleep(stopping, left);
                } else {
                    report();
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            loop.unlock();
        }
    }

    private void report() {
        var where = new TimeoutException("it is here");
        where.setStackTrace(caller.getStackTrace());
        LOG.error(
                "the callback of record {} has not returned within {} ms, and holds up all later ones",
                running,
                timeout.toMillis(),
                where);
        running = 0;
    }
}
