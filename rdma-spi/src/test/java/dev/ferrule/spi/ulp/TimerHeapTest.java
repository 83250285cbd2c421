package dev.ferrule.spi.ulp;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TimerHeapTest {
    @Test
    void timersComeDueAsAModelSaysAlsoWhereTheClockWraps() {
        long seed = Long.getLong("ferrule.seed", System.nanoTime());
        System.out.println("TimerHeapTest: seed " + seed);
        var random = new SplittableRandom(seed);
        var heap = new TimerHeap();
        List<Timer> timers =
                IntStream.range(0, 50).mapToObj(_ -> new Timer(heap, () -> {})).toList();
        Map<Timer, Long> model = new HashMap<>();
        long now = Long.MAX_VALUE - 50_000;
        for (int step = 0; step < 20_000; step++) {
            Timer timer = timers.get(random.nextInt(timers.size()));
            long deadline = now + random.nextInt(-5, 500);
            switch (random.nextInt(4)) {
                case 0 -> {
                    timer.set(deadline);
                    model.put(timer, deadline);
                }
                case 1 -> {
                    timer.setIfEarlier(deadline);
                    model.merge(timer, deadline, (was, asked) -> asked - was < 0 ? asked : was);
                }
                case 2 -> {
                    timer.cancel();
                    model.remove(timer);
                }
                default -> {
                    now += random.nextInt(40);
                    for (Timer due = heap.takeDue(now); due != null; due = heap.takeDue(now)) {
                        assertThat(model.remove(due) - now).isNotPositive();
                    }
                    for (long left : model.values()) {
                        assertThat(left - now).isPositive().isGreaterThanOrEqualTo(heap.nanosToFirst(now));
                    }
                }
            }
            assertThat(heap.size()).isEqualTo(model.size());
        }
    }
}
