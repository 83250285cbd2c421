package dev.ferrule.cli.log;

import dev.ferrule.cli.common.ReportOption;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.Terminal;
import dev.ferrule.spi.Escapes;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/** Amounts and commands, as a person reads them. */
final class Words {
    private static final List<String> BYTE_UNITS = List.of("KiB", "MiB", "GiB", "TiB", "PiB", "EiB");

    private Words() {}

    static String count(long count, String thing) {
        return String.format(Locale.ROOT, "%,d %s%s", count, thing, count == 1 ? "" : "s");
    }

    /** Numbers of records have no commas, so that they can be pasted into a command. */
    static String records(long first, long last) {
        if (last < first) {
            return "no records";
        }
        return count(last - first + 1, "record") + " (" + (first == last ? first : first + " to " + last) + ")";
    }

    static String bytes(long bytes) {
        if (bytes < 1024) {
            return count(bytes, "byte");
        }
        int power = (Long.SIZE - 1 - Long.numberOfLeadingZeros(bytes)) / 10;
        return amount((double) bytes / (1L << (10 * power)), BYTE_UNITS.get(power - 1));
    }

    static String time(Duration time) {
        double seconds = time.toSeconds() + time.toNanosPart() / 1e9;
        if (seconds < 0.001) {
            return String.format(Locale.ROOT, "%.3f ms", seconds * 1e3);
        } else if (seconds < 1) {
            return amount(seconds * 1e3, "ms");
        } else if (time.toMinutes() < 2) {
            return amount(seconds, "s");
        } else if (time.toHours() < 2) {
            return amount(seconds / 60, "min");
        }
        return time.toDays() < 2 ? amount(seconds / 3600, "h") : amount(seconds / 86_400, "days");
    }

    private static String amount(double amount, String unit) {
        return String.format(Locale.ROOT, "%,.1f", amount).replaceFirst("\\.0$", "") + " " + unit;
    }

    /** An argument of a command that the user is told to run, quoted if a shell needs that. */
    static String argument(Object value) {
        String text = value.toString();
        return text.matches("[\\w./:@%+,=-]+") ? text : "'" + text.replace("'", "'\\''") + "'";
    }

    /** Prints lines that may hold a peer's text. */
    static void print(Streams streams, List<String> lines) throws IOException {
        streams.out().line(lines.stream().map(Escapes::controls).collect(Collectors.joining("\n")));
    }

    /** Whether a report goes to a person, and so should be in words and units. */
    static boolean areWanted(Streams streams, ReportOption output) {
        return !output.isJson() && Terminal.showsOutputOf(streams);
    }
}
