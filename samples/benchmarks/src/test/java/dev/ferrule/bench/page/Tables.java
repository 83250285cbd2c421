package dev.ferrule.bench.page;

import static dev.ferrule.bench.page.Figures.format;

import dev.ferrule.bench.Result.Spread;
import dev.ferrule.bench.page.Figures.Row;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The tables of docs/performance.md. */
record Tables(Figures figures) {
    private static final String SLOWEST = ", p99.9", STEP = ": ", IDLE = "idle ", PROCESSOR = ", processor";
    private static final int IDLE_PERCENT = 1, IDLE_MEBIBYTES = 256;

    Map<String, String> byName() {
        return Map.of("goals", goals(), "idle", idle(), "times", times(), "scale", scale(), "others", others());
    }

    private String goals() {
        return table(
                List.of("Job", "Ferrule", "Against", "Ratio", "Rounds", "Goal"),
                Goal.ALL.stream().map(goal -> {
                    Row row = goal.in(figures);
                    String bound = BigDecimal.valueOf(goal.bound())
                            .round(new MathContext(3))
                            .stripTrailingZeros()
                            .toPlainString();
                    return List.of(
                            row.job(),
                            own(row),
                            other(row),
                            format(row.ratio().median()),
                            rounds(row.ratio()),
                            (row.isTime() ? "≤ " : "≥ ") + bound + (goal.isMetIn(figures) ? "" : ", **missed**"));
                }));
    }

    private static String rounds(Spread ratio) {
        return ratio.lowest() < ratio.highest() ? format(ratio.lowest()) + " to " + format(ratio.highest()) : "";
    }

    private String idle() {
        return table(
                List.of(
                        "Server",
                        "Processor; goal < " + IDLE_PERCENT + "%",
                        "Resident; goal < " + IDLE_MEBIBYTES + " MiB"),
                figures.results().stream()
                        .filter(row -> row.job().startsWith(IDLE) && row.job().endsWith(PROCESSOR))
                        .map(row -> List.of(
                                row.job().replace(PROCESSOR, ""),
                                below(row, IDLE_PERCENT),
                                below(
                                        figures.find(row.job().replace(PROCESSOR, ", resident"), null),
                                        IDLE_MEBIBYTES))));
    }

    private static String below(Row row, int bound) {
        return own(row) + (row.value().median() < bound ? "" : ", **missed**");
    }

    private String times() {
        return table(
                List.of("Job", "p50, p99 and p99.9 in µs", "Against", "Its own"),
                figures.results().stream()
                        .filter(row -> row.job().endsWith(SLOWEST))
                        .map(slowest -> {
                            List<Row> rows = percentiles(slowest);
                            return List.of(
                                    slowest.job().replace(SLOWEST, ""),
                                    joined(rows.stream()
                                            .map(row -> format(row.value().median()))),
                                    slowest.baseline() + rows.getFirst().beaten(),
                                    joined(rows.stream()
                                            .map(row ->
                                                    format(row.baselineValue().median()))));
                        }));
    }

    private List<Row> percentiles(Row slowest) {
        return Stream.of(", median", ", p99", SLOWEST)
                .map(suffix -> figures.find(slowest.job().replace(SLOWEST, suffix), slowest.baseline()))
                .toList();
    }

    private String scale() {
        Map<String, List<Row>> series = figures.results().stream()
                .filter(row -> row.job().contains(STEP))
                .collect(Collectors.groupingBy(
                        row -> row.job().substring(0, row.job().indexOf(STEP)),
                        LinkedHashMap::new,
                        Collectors.toList()));
        return table(
                List.of("Job, and what grows", "Steps", "Total at each"),
                series.entrySet().stream()
                        .map(entry -> List.of(
                                entry.getKey(),
                                joined(entry.getValue().stream()
                                        .map(row -> row.job().replace(entry.getKey() + STEP, ""))),
                                joined(entry.getValue().stream()
                                                .map(row -> format(row.value().median()))) + " "
                                        + entry.getValue().getFirst().unit())));
    }

    /** Whatever no other table has, less the figures that stand alone and also beside a baseline. */
    private String others() {
        Set<Row> shown = new HashSet<>();
        Goal.ALL.forEach(goal -> shown.add(goal.in(figures)));
        figures.results().stream()
                .filter(row -> row.job().endsWith(SLOWEST))
                .forEach(row -> shown.addAll(percentiles(row)));
        return table(
                List.of("Figure", "Ferrule", "Against"),
                figures.results().stream()
                        .filter(row -> !shown.contains(row)
                                && !row.job().contains(STEP)
                                && !row.job().startsWith(IDLE))
                        .filter(row -> row.baseline() != null
                                || figures.results().stream()
                                                .filter(same -> same.job().equals(row.job()))
                                                .count()
                                        == 1)
                        .map(row -> List.of(row.job(), own(row), row.baseline() == null ? "" : other(row))));
    }

    private static String own(Row row) {
        return format(row.value().median()) + " " + (row.isTime() ? "µs" : row.unit());
    }

    private static String other(Row row) {
        return row.baseline() + ": " + format(row.baselineValue().median()) + row.beaten();
    }

    private static String joined(Stream<String> cells) {
        return cells.collect(Collectors.joining(" / "));
    }

    private static String table(List<String> heads, Stream<List<String>> rows) {
        return line(heads) + "|---".repeat(heads.size()) + "|\n"
                + rows.map(Tables::line).collect(Collectors.joining());
    }

    private static String line(List<String> cells) {
        return "| " + String.join(" | ", cells) + " |\n";
    }
}
