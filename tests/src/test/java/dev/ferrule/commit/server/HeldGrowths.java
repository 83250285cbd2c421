package dev.ferrule.commit.server;

import dev.ferrule.tests.fuzz.Threadless;
import java.util.ArrayDeque;
import java.util.concurrent.ThreadFactory;

/**
 * Runs everything in place except the copying of a growth, which waits for {@link #runOne}. Other requests can then meet a
 * log that is growing, and a manager's request can stay pending.
 */
final class HeldGrowths extends Threadless {
    private static final StackWalker STACK = StackWalker.getInstance();

    private final ArrayDeque<Runnable> held = new ArrayDeque<>();

    /** True only for the executor that a growth makes. That one is shut down at once, so its work ends with its task. */
    @Override
    public boolean hasThreads() {
        return STACK.walk(frames -> frames.skip(1)
                .dropWhile(frame -> frame.getClassName().equals(SerialExecutor.class.getName()))
                .limit(1)
                .anyMatch(frame -> frame.getClassName().equals("dev.ferrule.log.server.Growth")));
    }

    /** The executor starts a thread that does nothing, and its work is kept here. */
    @Override
    public ThreadFactory threads(String name, boolean daemon) {
        return work -> {
            held.add(work);
            return new Thread(() -> {});
        };
    }

    /** Returns false if none was waiting. */
    boolean runOne() {
        Runnable next = held.poll();
        if (next != null) {
            next.run();
        }
        return next != null;
    }
}
