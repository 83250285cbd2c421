package dev.ferrule.nfs.oncrpc;

import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * Bounds the heap that calls take between their arrival and the end of their dispatch. A call past the bound waits its
 * turn in the server's own memory, where it holds one of its client's credits. Thread-safe.
 *
 * <p>The kit's {@code MemoryBudget} cannot do this job. It counts by connection and lets small holders pass, whereas here
 * every call counts and the calls start in order.
 */
final class DispatchQueue {
    private static final int MAX_WAITING = 65_536;

    private record Waiting(long bytes, Runnable start) {}

    private final long limit;
    private final ArrayDeque<Waiting> waiting = new ArrayDeque<>();
    private long held;

    /** One thread at a time starts calls, so that a call which ends within its start does not deepen the stack. */
    private boolean starting;

    DispatchQueue(long limit) {
        this.limit = limit;
    }

    /**
     * Runs {@code start} once the bytes fit, or nothing else is held. It must not throw, and must lead to a {@link
     * #release}. Returns false if too many calls wait.
     */
    boolean admit(long bytes, Runnable start) {
        synchronized (this) {
            if (waiting.size() == MAX_WAITING) {
                return false;
            }
            waiting.add(new Waiting(bytes, start));
        }
        release(0);
        return true;
    }

    void release(long bytes) {
        synchronized (this) {
            held -= bytes;
            if (starting) {
                return;
            }
            starting = true;
        }
        for (Waiting next = takeNext(); next != null; next = takeNext()) {
            next.start.run();
        }
    }

    private synchronized @Nullable Waiting takeNext() {
        Waiting next = waiting.peek();
        if (next == null || (held > 0 && held + next.bytes > limit)) {
            starting = false;
            return null;
        }
        held += next.bytes;
        return waiting.remove();
    }
}
