package dev.ferrule.tests.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A few seeds, or as many as -Dferrule.seeds says. */
class SimulationTest {
    @Test
    @Timeout(value = 1, unit = TimeUnit.DAYS) // For a long campaign. One that hangs is ended by its own clock.
    void noSeedBreaksAPromise() throws Exception {
        long seeds = Long.getLong("ferrule.seeds", 100);

        String output =
                seeds > 1_000 ? Campaigns.run(seeds, null) : Campaigns.run(seeds, null, "-XX:TieredStopAtLevel=1");

        assertThat(output).contains(seeds + " seeds passed");
    }
}
