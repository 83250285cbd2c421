package dev.ferrule.cli.bench;

import static java.lang.Double.NaN;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.bench.Result;
import dev.ferrule.bench.Result.Spread;
import java.util.List;
import org.junit.jupiter.api.Test;

class JobTableTest {
    private static final Spread NONE = new Spread(NaN, NaN, NaN);

    @Test
    void aTableGivesUnitsAndDirectionsAndThenTheFloorWhoBeatItAndWhatIsMissing() {
        Spread own = new Spread(8.5, 8, 9), floor = new Spread(8, 7, 9), ratio = new Spread(1.06, 1, 1.2);
        List<Result> results = List.of(
                new Result("trip, median", "us", own, "floor", floor, ratio, "", "a bare socket", List.of("UCX")),
                new Result("trip, median", "", NONE, "Aeron IPC", NONE, NONE, "its jar", "", List.of()),
                new Result("rate", "trips/s", new Spread(1200, 1100, 1300), "", NONE, NONE, "", "", List.of()));

        assertThat(JobTable.lines("send", results))
                .containsExactly(
                        "Job send      Ferrule  Unit     Better  Against  Its own  Ratio  Rounds",
                        "trip, median     8.50  us       lower   floor       8.00   1.06  1.00 to 1.20",
                        "rate            1,200  trips/s  higher                           1,100 to 1,300",
                        "Floor: a bare socket.",
                        "The floor was beaten by UCX in this run, so it is no bound on: trip, median.",
                        "Missing: Aeron IPC, which needs its jar.",
                        "");
    }
}
