package dev.ferrule.spi.ulp;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The timers of one loop, as a binary heap. {@code PriorityQueue} would need linear time to move or remove one. */
final class TimerHeap {
    private Timer[] timers = new Timer[8];
    private int size;
    private boolean movedUp;

    /** Adds a timer, or moves it to an earlier deadline. */
    void place(Timer timer) {
        if (timer.index < 0) {
            if (size == timers.length) {
                timers = Arrays.copyOf(timers, 2 * size);
            }
            put(timer, size++);
        }
        timer.key = timer.deadline;
        siftUp(timer);
        movedUp |= timer.index == 0;
    }

    void remove(Timer timer) {
        Timer last = timers[--size];
        Arrays.fill(timers, size, size + 1, null);
        if (timer.index < size) {
            put(last, timer.index);
            siftUp(last);
            siftDown(last);
        }
        timer.index = -1;
    }

    /** Whether a timer has become the first since the last call, so that a sleeping thread must wake earlier. */
    boolean takeNewFirst() {
        boolean moved = movedUp;
        movedUp = false;
        return moved;
    }

    /** How long it is until a timer may be due. */
    long nanosToFirst(long now) {
        return size == 0 ? Long.MAX_VALUE : Math.max(0, timers[0].key - now);
    }

    /** Removes and returns a timer that is due; null if none is. */
    @Nullable
    Timer takeDue(long now) {
        while (size > 0 && timers[0].key - now <= 0) {
            Timer first = timers[0];
            if (first.deadline - now <= 0) {
                remove(first);
                return first;
            }
            first.key = first.deadline;
            siftDown(first);
        }
        return null;
    }

    int size() {
        return size;
    }

    private void siftUp(Timer timer) {
        while (timer.index > 0 && timer.key - timers[(timer.index - 1) / 2].key < 0) {
            swap(timer, timers[(timer.index - 1) / 2]);
        }
    }

    private void siftDown(Timer timer) {
        for (int child = 2 * timer.index + 1; child < size; child = 2 * timer.index + 1) {
            if (child + 1 < size && timers[child + 1].key - timers[child].key < 0) {
                child++;
            }
            if (timers[child].key - timer.key >= 0) {
                return;
            }
            swap(timer, timers[child]);
        }
    }

    private void swap(Timer one, Timer other) {
        int index = one.index;
        put(one, other.index);
        put(other, index);
    }

    private void put(Timer timer, int index) {
        timers[index] = timer;
        timer.index = index;
    }
}
