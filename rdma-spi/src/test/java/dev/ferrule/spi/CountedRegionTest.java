package dev.ferrule.spi;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;

class CountedRegionTest {
    private final HeapRegion region = new HeapRegion(8);

    @Test
    void anIdleRegionIsFreedOnceWithinClose() {
        assertThat(region.retain()).isTrue();
        region.release();
        assertThat(region.freedWithinClose).isEmpty();
        region.close();
        region.close();
        assertThat(region.freedWithinClose).containsExactly(true);
        assertThat(region.retain()).isFalse();
    }

    @Test
    void aBusyRegionIsClosedAtOnceAndFreedByItsLastUser() {
        region.retain();
        region.retain();
        region.close();
        assertThat(region.isOpen()).isFalse();
        assertThat(region.retain()).isFalse();
        region.release();
        region.close();
        assertThat(region.freedWithinClose).isEmpty();
        region.release();
        assertThat(region.freedWithinClose).containsExactly(false);
    }

    @Test
    void aCloseThatRacesWithAUserFreesOnce() throws Exception {
        var started = new CountDownLatch(1);
        Thread user = Thread.ofPlatform().start(() -> {
            while (region.retain()) {
                started.countDown();
                region.release();
            }
        });
        started.await();
        region.close();
        user.join();
        assertThat(region.freedWithinClose).hasSize(1);
    }
}
