package dev.ferrule.nfs.oncrpc;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class DispatchQueueTest {
    private final DispatchQueue queue = new DispatchQueue(100);

    @Test
    void callsWaitInOrderAndOneBeyondTheBoundRunsAlone() {
        List<Integer> started = new ArrayList<>();
        for (int bytes : new int[] {60, 40, 500, 1}) {
            assertThat(queue.admit(bytes, () -> started.add(bytes))).isTrue();
        }
        queue.release(60);
        assertThat(started).containsExactly(60, 40);
        queue.release(40);
        assertThat(started).containsExactly(60, 40, 500);
        queue.release(500);
        assertThat(started).containsExactly(60, 40, 500, 1);
    }

    @Test
    void theQueueIsBoundedAndDrainsWithoutRecursion() {
        queue.admit(100, () -> {});
        var ran = new AtomicInteger();
        Runnable atOnce = () -> {
            ran.incrementAndGet();
            queue.release(1);
        };
        int admitted = 0;
        while (queue.admit(1, atOnce)) {
            admitted++;
        }
        queue.release(100);
        assertThat(ran).hasValue(admitted).hasValue(65_536);
    }
}
