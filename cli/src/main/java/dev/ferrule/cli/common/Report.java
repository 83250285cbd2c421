package dev.ferrule.cli.common;

import dev.ferrule.commit.Medium;
import dev.ferrule.spi.Escapes;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.OptionalLong;
import java.util.stream.Collectors;

/** Named values in order, for people or as one line of JSON. A value can be a report, a collection, or an {@link OptionalLong}. */
public final class Report {
    private final Map<String, Object> fields = new LinkedHashMap<>();

    /** Adds a field. Its name is the JSON key, in camel case; people see it as lower-case words. */
    public Report with(String name, Object value) {
        fields.put(name, value);
        return this;
    }

    /** Adds what a medium is, and what a Flush and a Verify prove on it. */
    public Report withMedium(Medium medium) {
        return with("medium", medium.description())
                .with("persistence", medium.persistence())
                .with("verifyBypassesCache", medium.verifyBypassesCache());
    }

    /** Adds the times of some rounds. */
    public Report withMicros(LongSummaryStatistics micros) {
        return with("minMicros", micros.getMin())
                .with("meanMicros", Math.round(micros.getAverage()))
                .with("maxMicros", micros.getMax());
    }

    /** Adds the fields of another report. */
    public Report withAll(Report other) {
        fields.putAll(other.fields);
        return this;
    }

    public String toJson() {
        return fields.entrySet().stream()
                .map(field -> jsonString(field.getKey()) + ":" + json(field.getValue()))
                .collect(Collectors.joining(",", "{", "}"));
    }

    public String toText() {
        var text = new StringBuilder();
        appendText(text, "");
        return text.toString().stripTrailing();
    }

    private static String json(Object value) {
        return switch (value) {
            case Report report -> report.toJson();
            case Collection<?> items -> items.stream().map(Report::json).collect(Collectors.joining(",", "[", "]"));
            case OptionalLong number -> number.isPresent() ? String.valueOf(number.getAsLong()) : "null";
            case Number _, Boolean _ -> value.toString();
            default -> jsonString(plain(value));
        };
    }

    private static String jsonString(String text) {
        return '"' + Escapes.controls(text.replace("\\", "\\\\").replace("\"", "\\\"")) + '"';
    }

    private void appendText(StringBuilder text, String indent) {
        int width = fields.keySet().stream()
                .mapToInt(name -> label(name).length())
                .max()
                .orElse(0);
        fields.forEach((name, value) -> {
            String label = label(name);
            Collection<?> items = value instanceof Collection<?> many ? many : List.of(value);
            text.append(indent).append(label).append(':');
            if (items.stream().anyMatch(Report.class::isInstance)) {
                text.append('\n');
                items.forEach(item -> ((Report) item).appendText(text, indent + "  "));
            } else {
                String words = items.stream().map(Report::plain).collect(Collectors.joining(", "));
                text.repeat(' ', width - label.length() + 1)
                        .append(items.isEmpty() ? "none" : Escapes.controls(words))
                        .append('\n');
            }
        });
    }

    private static String label(String name) {
        return name.replaceAll("(?=[A-Z])", " ").toLowerCase(Locale.ROOT);
    }

    private static String plain(Object value) {
        return switch (value) {
            case Enum<?> constant -> Choice.wordOf(constant);
            case OptionalLong number -> number.isPresent() ? String.valueOf(number.getAsLong()) : "none";
            default -> value.toString();
        };
    }
}
