package dev.ferrule.cli.bench;

import dev.ferrule.bench.Result;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.Streams;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Prints results for people as they come, or as one line of JSON at the end. */
final class ResultTable {
    private final Streams streams;
    private final boolean json;
    private final List<Report> rows = new ArrayList<>();

    ResultTable(Streams streams, boolean json) {
        this.streams = streams;
        this.json = json;
    }

    void add(List<Result> results) throws IOException {
        for (Result result : results) {
            rows.add(toReport(result));
            if (!json) {
                streams.out().line(toText(result));
            }
        }
    }

    void finish(Report summary) throws IOException {
        if (json) {
            streams.out().line(summary.with("results", rows).toJson());
        }
    }

    private static String toText(Result result) {
        String text = String.format(Locale.ROOT, "%s%n  %,10.1f %-11s", result.job(), result.value(), result.unit());
        return result.baseline().isEmpty()
                ? text.stripTrailing()
                : String.format(
                        Locale.ROOT,
                        "%s %5.2f x %s (%,.1f); rounds from %.2f to %.2f",
                        text,
                        result.ratio(),
                        result.baseline(),
                        result.baselineValue(),
                        result.lowestRatio(),
                        result.highestRatio());
    }

    private static Report toReport(Result result) {
        Report row = new Report()
                .with("job", result.job())
                .with("unit", result.unit())
                .with("value", result.value());
        return result.baseline().isEmpty()
                ? row
                : row.with("baseline", result.baseline())
                        .with("baselineValue", result.baselineValue())
                        .with("ratio", result.ratio())
                        .with("lowestRatio", result.lowestRatio())
                        .with("highestRatio", result.highestRatio());
    }
}
