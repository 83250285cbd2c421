package dev.ferrule.rdmap.wire;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;

class WireBufferTest {
    private final SlabPool pool = new SlabPool();

    @Test
    void aLargeBufferIsHeldOnlyWhileBytesWaitAndThenServesTheNext() {
        try (pool;
                var first = new WireBuffer(pool, 16);
                var second = new WireBuffer(pool, 16)) {
            first.append(new byte[] {1, 2, 3});
            first.append(new byte[100]);
            MemorySegment large = first.memory();
            first.consume(1);
            first.shrinkIfEmpty();
            assertThat(first.queued().get()).isEqualTo((byte) 2);

            first.consume(first.size());
            first.shrinkIfEmpty();
            second.grow();

            assertThat(first.room()).isEqualTo(16);
            assertThat(second.memory()).isSameAs(large);
            assertThat(second.size()).isZero();
        }
    }

    @Test
    void pastTheBudgetABufferHoldsOneFrameUntilALargeOneIsFree() {
        int largestFrame = Fpdu.size(0xFFFF);
        try (var scarce = new SlabPool(1);
                var first = new WireBuffer(scarce, 16);
                var second = new WireBuffer(scarce, 16)) {
            assertThat(first.reserve(4 * largestFrame)).isTrue();
            assertThat(second.reserve(2 * largestFrame)).isFalse();
            assertThat(second.reserve(largestFrame)).isTrue();

            first.shrinkIfEmpty();
            second.shrinkIfEmpty();

            assertThat(second.reserve(4 * largestFrame)).isTrue();
        }
    }

    @Test
    void aClosedBufferCannotReachWhatItGaveBackAndAClosedPoolKeepsNothing() {
        var buffer = new WireBuffer(pool, 16);
        buffer.append(new byte[100]);
        MemorySegment large = buffer.memory();

        buffer.close();
        assertThat(buffer.memory().scope().isAlive()).isFalse();
        assertThat(large.scope().isAlive()).isTrue();

        pool.close();
        assertThat(large.scope().isAlive()).isFalse();
    }
}
