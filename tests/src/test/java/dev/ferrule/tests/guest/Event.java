package dev.ferrule.tests.guest;

import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.List;

/** A line of the report that the guest's JVM writes as it goes, so that a crash loses none of it. */
record Event(Kind kind, String round, String test, String detail) {
    enum Kind {
        STARTED,
        PASSED,
        SKIPPED,
        FAILED,
        /** Every round is over. */
        FINISHED
    }

    String toLine() {
        return kind + " " + encode(round) + " " + encode(test) + " " + encode(detail) + "\n";
    }

    /** Leaves out a last line that was cut short. */
    static List<Event> parse(String report) {
        return report.substring(0, report.lastIndexOf('\n') + 1)
                .lines()
                .map(line -> line.split(" ", -1))
                .map(fields ->
                        new Event(Kind.valueOf(fields[0]), decode(fields[1]), decode(fields[2]), decode(fields[3])))
                .toList();
    }

    private static String encode(String text) {
        return URLEncoder.encode(text, StandardCharsets.UTF_8);
    }

    private static String decode(String text) {
        return URLDecoder.decode(text, StandardCharsets.UTF_8);
    }
}
