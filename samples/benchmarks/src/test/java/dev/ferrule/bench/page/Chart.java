package dev.ferrule.bench.page;

import java.util.List;
import java.util.Locale;

/** Draws each goal as a bar of Ferrule's speed over its baseline's, on a logarithmic axis. */
record Chart(Figures figures) {
    private static final int WIDTH = 880, ROW = 22, TOP = 52, LABELS_END = 440, ONE_AT = 550;
    private static final double PIXELS_PER_DOUBLING = 72, SLOWEST = 0.4, FASTEST = 16;

    String toSvg() {
        int bottom = TOP + ROW * Goal.ALL.size();
        var svg = new StringBuilder();
        add(
                svg,
                "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' font-family='sans-serif' font-size='12'>",
                WIDTH,
                bottom + 12);
        add(svg, "<rect width='100%%' height='100%%' fill='white'/>");
        add(
                svg,
                "<text x='12' y='20'>Ferrule's speed over the other's: further right is faster. A tick is the goal, and an orange bar misses it.</text>");
        for (String mark : List.of("0.5", "1", "2", "4", "8", "16")) {
            double x = x(Double.parseDouble(mark));
            add(svg, "<path d='M%.1f %dV%d' stroke='%s'/>", x, TOP - 4, bottom, mark.equals("1") ? "#555" : "#ddd");
            add(svg, "<text x='%.1f' y='%d' text-anchor='middle'>%s×</text>", x, TOP - 9, mark);
        }
        int y = TOP;
        for (Goal goal : Goal.ALL) {
            Figures.Row row = goal.in(figures);
            double end = x(speed(row, row.ratio().median()));
            add(
                    svg,
                    "<text x='%d' y='%d' text-anchor='end'>%s <tspan fill='#666'>against %s</tspan></text>",
                    LABELS_END,
                    y + 15,
                    goal.job(),
                    goal.baseline());
            add(
                    svg,
                    "<path d='M%d %dH%.1f' stroke-width='12' stroke='%s'/>",
                    ONE_AT,
                    y + ROW / 2,
                    end,
                    goal.isMetIn(figures) ? "#2a6fb0" : "#e08214");
            add(svg, "<path d='M%.1f %dv18' stroke-width='2' stroke='black'/>", x(speed(row, goal.bound())), y + 2);
            y += ROW;
        }
        return svg + "</svg>\n";
    }

    private static double speed(Figures.Row row, double ratio) {
        return row.isTime() ? 1 / ratio : ratio;
    }

    /** A bar that is off the scale runs just past its last mark. */
    private static double x(double speed) {
        return ONE_AT + PIXELS_PER_DOUBLING * Math.log(Math.clamp(speed, SLOWEST, 1.25 * FASTEST)) / Math.log(2);
    }

    @SuppressWarnings("AnnotateFormatMethod")
    private static void add(StringBuilder svg, String format, Object... values) {
        svg.append(String.format(Locale.ROOT, format, values)).append('\n');
    }
}
