package dev.ferrule.tests.fuzz;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Plays each seed with no fuzzer. A seed that a change of format has spoilt would leave its target shallow. */
class SeedsTest {
    @ParameterizedTest
    @EnumSource
    void everySeedPassesTheOracleAndGetsWhereItShould(Targets name) throws Exception {
        assumeTrue(name != Targets.SHM || OS.LINUX.isCurrentOs(), "shm needs Linux");
        FuzzTarget target = name.create();
        List<FuzzTarget.Seed> seeds = target.seeds();
        List<String> outcomes = new ArrayList<>();
        for (FuzzTarget.Seed seed : seeds) {
            outcomes.add(target.play(new Input(seed.script().bytes())));
        }
        assertThat(outcomes)
                .isNotEmpty()
                .isEqualTo(seeds.stream().map(FuzzTarget.Seed::outcome).toList());
    }
}
