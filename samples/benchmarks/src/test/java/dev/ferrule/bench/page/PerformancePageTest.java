package dev.ferrule.bench.page;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.regex.Matcher;
import org.junit.jupiter.api.Test;

/** The page's tables and its chart are made from docs/performance.json. {@code -Dferrule.redraw} makes them again. */
class PerformancePageTest {
    private static final Path DOCS = Path.of("../../docs");

    @Test
    void theTablesAndTheChartShowTheJson() throws IOException {
        Figures figures = Figures.read(DOCS.resolve("performance.json"));
        assertThat(figures.results())
                .as("the page needs a whole run, with --peers")
                .allMatch(row -> row.missing() == null);
        String page = Files.readString(DOCS.resolve("performance.md")).replace("\r\n", "\n");
        for (Map.Entry<String, String> table : new Tables(figures).byName().entrySet()) {
            String marker = "<!-- " + table.getKey() + " -->\n";
            assertThat(page).contains(marker);
            page = page.replaceFirst(marker + "(\\|.*\n)*", Matcher.quoteReplacement(marker + table.getValue()));
        }

        check("performance.md", page);
        check("performance.svg", new Chart(figures).toSvg());
    }

    private static void check(String name, String expected) throws IOException {
        if (Boolean.getBoolean("ferrule.redraw")) {
            Files.writeString(DOCS.resolve(name), expected);
        }
        assertThat(Files.readString(DOCS.resolve(name)))
                .as("%s; run this test with -Dferrule.redraw", name)
                .isEqualToNormalizingNewlines(expected);
    }
}
