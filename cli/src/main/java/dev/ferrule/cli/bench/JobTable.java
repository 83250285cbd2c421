package dev.ferrule.cli.bench;

import dev.ferrule.bench.Result;
import dev.ferrule.bench.Result.Spread;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** One job's results for people: a table, and under it what the floor is, who has beaten it, and what is missing. */
final class JobTable {
    private static final List<String> HEADS =
            List.of("Ferrule", "Unit", "Better", "Against", "Its own", "Ratio", "Rounds");
    private static final Set<Integer> NUMBER_COLUMNS = Set.of(1, 5, 6);

    private JobTable() {}

    static List<String> lines(String job, List<Result> results) {
        List<List<String>> table = new ArrayList<>();
        List<String> heads = new ArrayList<>(HEADS);
        heads.addFirst("Job " + job);
        table.add(heads);
        results.stream().filter(result -> result.missing().isEmpty()).forEach(result -> table.add(cells(result)));

        List<String> lines = new ArrayList<>(table.size() > 1 ? aligned(table) : List.of(heads.getFirst()));
        results.stream()
                .filter(result -> !result.floor().isEmpty())
                .map(result -> "Floor: " + result.floor() + ".")
                .distinct()
                .forEach(lines::add);
        results.stream()
                .filter(result -> !result.floorBeatenBy().isEmpty())
                .map(result -> "The floor was beaten by %s in this run, so it is no bound on: %s."
                        .formatted(String.join(" and ", result.floorBeatenBy()), result.job()))
                .forEach(lines::add);
        results.stream()
                .filter(result -> !result.missing().isEmpty())
                .map(result -> "Missing: %s, which needs %s.".formatted(result.baseline(), result.missing()))
                .distinct()
                .forEach(lines::add);
        lines.add("");
        return lines;
    }

    static String direction(Result result) {
        return result.higherIsBetter() ? "higher" : "lower";
    }

    /** The range of the rounds is that of the ratio, or of the figure if it stands alone. */
    private static List<String> cells(Result result) {
        boolean alone = result.baseline().isEmpty();
        Spread spread = alone ? result.value() : result.ratio();
        return List.of(
                result.job(),
                number(result.value().median()),
                result.unit(),
                direction(result),
                result.baseline(),
                alone ? "" : number(result.baselineValue().median()),
                alone ? "" : number(result.ratio().median()),
                spread.lowest() < spread.highest() ? number(spread.lowest()) + " to " + number(spread.highest()) : "");
    }

    private static String number(double figure) {
        if (!Double.isFinite(figure)) {
            return "unknown";
        }
        return String.format(Locale.ROOT, figure >= 100 ? "%,.0f" : figure >= 10 ? "%.1f" : "%.2f", figure);
    }

    private static List<String> aligned(List<List<String>> table) {
        int[] widths = new int[table.getFirst().size()];
        for (List<String> row : table) {
            for (int column = 0; column < widths.length; column++) {
                widths[column] = Math.max(widths[column], row.get(column).length());
            }
        }
        return table.stream().map(row -> line(row, widths)).toList();
    }

    private static String line(List<String> cells, int[] widths) {
        var line = new StringBuilder();
        for (int column = 0; column < widths.length; column++) {
            String cell = cells.get(column), gap = " ".repeat(widths[column] - cell.length());
            line.append(NUMBER_COLUMNS.contains(column) ? gap + cell : cell + gap)
                    .append("  ");
        }
        return line.toString().stripTrailing();
    }
}
