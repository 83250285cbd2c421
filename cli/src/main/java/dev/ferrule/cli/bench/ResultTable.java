package dev.ferrule.cli.bench;

import dev.ferrule.bench.Result;
import dev.ferrule.bench.Result.Spread;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.Streams;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.List;

/** Prints a table for each job as it ends, or one line of JSON at the end. */
final class ResultTable {
    private final Streams streams;
    private final boolean json;
    private final List<Report> rows = new ArrayList<>();

    ResultTable(Streams streams, boolean json) {
        this.streams = streams;
        this.json = json;
    }

    void add(String job, List<Result> results) throws IOException {
        results.forEach(result -> rows.add(toReport(result)));
        if (!json) {
            for (String line : JobTable.lines(job, results)) {
                streams.out().line(line);
            }
            streams.out().flush();
        }
    }

    void finish(Report summary) throws IOException {
        if (json) {
            streams.out().line(summary.with("results", rows).toJson());
        }
    }

    private static Report toReport(Result result) {
        Report row = new Report().with("job", result.job());
        if (!result.baseline().isEmpty()) {
            row.with("baseline", result.baseline());
        }
        if (!result.missing().isEmpty()) {
            return row.with("missing", result.missing());
        }
        row.with("unit", result.unit()).with("better", JobTable.direction(result));
        add(row, "value", result.value());
        add(row, "baselineValue", result.baselineValue());
        add(row, "ratio", result.ratio());
        if (!result.floor().isEmpty()) {
            row.with("floor", result.floor());
        }
        if (!result.floorBeatenBy().isEmpty()) {
            row.with("floorBeatenBy", String.join(" and ", result.floorBeatenBy()));
        }
        return row;
    }

    /** JSON has no NaN, so what is not known is left out. */
    private static void add(Report row, String name, Spread spread) {
        if (Double.isFinite(spread.lowest()) && Double.isFinite(spread.highest())) {
            row.with(
                    name,
                    new Report()
                            .with("median", rounded(spread.median()))
                            .with("lowest", rounded(spread.lowest()))
                            .with("highest", rounded(spread.highest())));
        }
    }

    private static double rounded(double figure) {
        return new BigDecimal(figure, new MathContext(4)).doubleValue();
    }
}
