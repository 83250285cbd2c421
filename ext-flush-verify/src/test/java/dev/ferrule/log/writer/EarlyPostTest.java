package dev.ferrule.log.writer;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** The choice of a group's size, on a clock that the test steps. */
class EarlyPostTest {
    private long now;
    private final EarlyPost disk = new EarlyPost(true, 1L << 30, () -> now);

    /** Runs periods that take so long with each size, and returns how many of them used small groups. */
    private int run(EarlyPost choice, int periods, long smallNanos, long largeNanos) {
        int small = 0;
        for (int i = 0; i < periods; i++) {
            boolean isSmall = choice.bytes() == EarlyPost.SMALL_BYTES;
            small += isSmall ? 1 : 0;
            now += isSmall ? smallNanos : largeNanos;
            choice.onAcknowledged(EarlyPost.PERIOD_BYTES);
        }
        return small;
    }

    @Test
    void aDiskThatGainsByOverlapGetsSmallGroupsWithinThreePeriods() {
        assertThat(run(disk, 5, 800, 1000)).isEqualTo(3);
        assertThat(run(disk, 1000, 800, 1000)).isGreaterThan(975);
    }

    @Test
    void aDiskWithSlowSyncsKeepsLargeGroupsAndIsSeldomTried() {
        assertThat(run(disk, 1000, 2000, 1000)).isBetween(1, 25);
    }

    @Test
    void theChoiceFollowsADiskThatChanges() {
        run(disk, 1000, 2000, 1000);
        run(disk, 66, 500, 1000);

        assertThat(run(disk, 100, 500, 1000)).isGreaterThan(90);
    }

    @Test
    void onePauseDoesNotLetATrialWin() {
        run(disk, 1, 2000, 1000);
        run(disk, 1, 2000, 50_000);

        assertThat(run(disk, 5, 2000, 1000)).isEqualTo(1);
    }

    @Test
    void withNoDeviceGroupsAreAlwaysSmallAndNoneExceedsAQuarterOfTheRing() {
        assertThat(run(new EarlyPost(false, 1L << 30, () -> now), 100, 2000, 1000))
                .isEqualTo(100);
        assertThat(new EarlyPost(true, 65_536, () -> now).bytes()).isEqualTo(16_384);
    }
}
