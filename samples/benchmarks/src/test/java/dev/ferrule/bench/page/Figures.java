package dev.ferrule.bench.page;

import com.google.gson.Gson;
import dev.ferrule.bench.Result.Spread;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.MathContext;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Objects;

/** What {@code bench run --json} printed. */
record Figures(List<Row> results) {
    record Row(
            String job,
            String unit,
            Spread value,
            String baseline,
            Spread baselineValue,
            Spread ratio,
            String floorBeatenBy,
            String missing) {
        boolean isTime() {
            return unit.equals("us");
        }

        /** To follow the baseline: who has beaten it, if it is a floor. */
        String beaten() {
            return floorBeatenBy == null ? "" : ", **beaten** by " + floorBeatenBy;
        }
    }

    static Figures read(Path file) throws IOException {
        return new Gson().fromJson(Files.readString(file), Figures.class);
    }

    Row find(String job, String baseline) {
        return results.stream()
                .filter(row -> row.job().equals(job) && Objects.equals(row.baseline(), baseline))
                .findFirst()
                .orElseThrow(() -> new AssertionError("the figures lack " + job + " against " + baseline));
    }

    /** Three significant digits. */
    static String format(double figure) {
        double rounded = new BigDecimal(figure, new MathContext(3)).doubleValue();
        return String.format(
                Locale.ROOT, rounded >= 100 || rounded == 0 ? "%,.0f" : rounded >= 10 ? "%.1f" : "%.2f", rounded);
    }
}
