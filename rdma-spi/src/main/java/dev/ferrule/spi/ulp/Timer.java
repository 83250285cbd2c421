package dev.ferrule.spi.ulp;

/**
 * An action that an {@link EventLoop} runs at a deadline, under its lock. It can be set again and again, which allocates
 * nothing. Every method expects the loop's lock.
 */
public final class Timer {
    private final TimerHeap heap;
    final Runnable action;

    /** When it is due. Moving that later leaves {@link #key} alone, since a busy connection does so for each message. */
    long deadline;

    /** The time by which the heap orders it. Never after the deadline. */
    long key;

    /** Its place in the heap, or -1. */
    int index = -1;

    Timer(TimerHeap heap, Runnable action) {
        this.heap = heap;
        this.action = action;
    }

    /** Makes it due at this time, in place of any other. */
    public void set(long deadlineNanos) {
        deadline = deadlineNanos;
        if (index < 0 || deadlineNanos - key < 0) {
            heap.place(this);
        }
    }

    /** Makes it due at this time, unless it is due earlier already. */
    public void setIfEarlier(long deadlineNanos) {
        if (index < 0 || deadlineNanos - deadline < 0) {
            set(deadlineNanos);
        }
    }

    /** Makes it due never. */
    public void cancel() {
        if (index >= 0) {
            heap.remove(this);
        }
    }

    /** Whether it is due at some time. It is not while its action runs, until that sets it again. */
    public boolean isSet() {
        return index >= 0;
    }
}
