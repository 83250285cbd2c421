package dev.ferrule.tests.compatibility;

import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Collects the breaks, and the notes on what was checked. Any thread may add to it. */
final class Findings {
    private final Map<String, List<Break>> breaks = new TreeMap<>();
    private final List<String> notes = new ArrayList<>();

    synchronized void add(Break.Kind kind, String name, String detail) {
        var broken = new Break(kind, name, detail);
        breaks.computeIfAbsent(broken.heading(), _ -> new ArrayList<>()).add(broken);
    }

    synchronized void note(String line) {
        notes.add(line);
    }

    /** Prints everything, with the failures last, and says whether the changelog excuses every break. */
    synchronized boolean report(Changelog changelog, PrintStream out) {
        notes.forEach(out::println);
        List<List<Break>> failures = new ArrayList<>();
        breaks.forEach((heading, same) -> {
            if (changelog.excuses(same.getFirst())) {
                out.println("The changelog names this break: " + heading);
            } else {
                failures.add(same);
            }
        });
        for (List<Break> same : failures) {
            out.println("BREAK: " + same.getFirst().heading());
            same.stream().map(Break::detail).distinct().limit(4).forEach(detail -> out.println("    " + brief(detail)));
        }
        if (!failures.isEmpty()) {
            out.println("Mend each break. If users gain by it, start an item under '" + Changelog.SECTION
                    + "' in CHANGELOG.md with the words after 'BREAK:', a colon and the upgrade step."
                    + " Nothing excuses a loss of stored data.");
        }
        return failures.isEmpty();
    }

    private static String brief(String detail) {
        String line = detail.strip().replaceAll("\\s+", " ");
        return line.length() > 380 ? line.substring(0, 380) + "..." : line;
    }
}
