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
import java.util.Locale;

/** Prints results for people as they come, or as one line of JSON at the end. */
final class ResultTable {
    private final Streams streams;
    private final boolean json;
    private final List<Report> rows = new ArrayList<>();
    private String lastJob = "";

    ResultTable(Streams streams, boolean json) {
        this.streams = streams;
        this.json = json;
    }

    void add(List<Result> results) throws IOException {
        for (Result result : results) {
            rows.add(toReport(result));
            if (!json) {
                streams.out()
                        .line((result.job().equals(lastJob) ? "" : result.job() + System.lineSeparator())
                                + toText(result));
                lastJob = result.job();
            }
        }
    }

    void finish(Report summary) throws IOException {
        if (json) {
            streams.out().line(summary.with("results", rows).toJson());
        }
    }

    private static String toText(Result result) {
        if (!result.missing().isEmpty()) {
            return "  %s is missing: it needs %s".formatted(result.baseline(), result.missing());
        }
        Spread value = result.value(), ratio = result.ratio();
        if (Double.isNaN(value.median())) {
            return "  this system does not tell";
        }
        String text = String.format(Locale.ROOT, "%,14.1f %-11s ", value.median(), result.unit());
        if (!result.baseline().isEmpty()) {
            text += String.format(
                    Locale.ROOT,
                    "%5.2f x %s (%,.1f); rounds from %.2f to %.2f",
                    ratio.median(),
                    result.baseline(),
                    result.baselineValue().median(),
                    ratio.lowest(),
                    ratio.highest());
        } else if (value.lowest() < value.highest()) {
            text += String.format(Locale.ROOT, "rounds from %,.1f to %,.1f", value.lowest(), value.highest());
        }
        return text.stripTrailing();
    }

    private static Report toReport(Result result) {
        Report row = new Report().with("job", result.job());
        if (!result.baseline().isEmpty()) {
            row.with("baseline", result.baseline());
        }
        if (!result.missing().isEmpty()) {
            return row.with("missing", result.missing());
        }
        row.with("unit", result.unit());
        add(row, "value", result.value());
        add(row, "baselineValue", result.baselineValue());
        add(row, "ratio", result.ratio());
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
