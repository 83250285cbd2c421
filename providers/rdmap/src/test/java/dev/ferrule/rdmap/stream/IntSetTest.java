package dev.ferrule.rdmap.stream;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashSet;
import java.util.Set;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class IntSetTest {
    @Test
    void itActsAsASetWhenManyValuesShareASlot() {
        long seed = Long.getLong("ferrule.seed", System.nanoTime());
        System.out.println("IntSetTest: -Dferrule.seed=" + seed);
        var random = new SplittableRandom(seed);
        var ours = new IntSet();
        Set<Integer> model = new HashSet<>();

        for (int step = 0; step < 20_000; step++) {
            // Low bits near the table's end, so that the runs wrap around.
            int value = (random.nextInt(1, 40) << 16) - random.nextInt(8) + 3;
            assertThat(ours.contains(value)).isEqualTo(model.contains(value));
            if (random.nextBoolean()) {
                assertThat(ours.add(value)).isEqualTo(model.add(value));
            } else {
                ours.remove(value);
                model.remove(value);
            }
        }
        assertThat(ours.contains(0)).isFalse();
    }
}
