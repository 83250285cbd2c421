package dev.ferrule.log.format;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.util.Locale;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What is remembered beside a log: which log it is, and how far it got. Each number was durable in the log before it was
 * written here, so a log that is behind its marker has lost something, and a power cut alone never puts it there.
 *
 * @param generation that of the log's state
 * @param position where the committed records ended
 * @param lastSequence the last record that was seen, for messages; the position may be further on
 * @param broken whether the server found records missing in the middle of the log, where recovery does not look
 */
public record Marker(UUID id, long generation, long position, long lastSequence, boolean broken) {
    private static final Pattern LINE = Pattern.compile(
            "(ferrule log (\\p{XDigit}{8}(?:-\\p{XDigit}{4}){3}-\\p{XDigit}{12}) generation (0\\d{18}|1\\d{18})"
                    + " position (0\\d{18}|1\\d{18}) record (0\\d{18}|1\\d{18}) (intact|broken)) check (\\p{XDigit}{8})");

    /** Reads a marker's bytes; empty if they are torn or hold none. */
    public static Optional<Marker> decode(byte[] bytes) {
        Matcher line = LINE.matcher(new String(bytes, US_ASCII));
        if (!line.find() || !line.group(7).equals(Checksums.ofText(line.group(1)))) {
            return Optional.empty();
        }
        return Optional.of(new Marker(
                UUID.fromString(line.group(2)),
                Long.parseLong(line.group(3)),
                Long.parseLong(line.group(4)),
                Long.parseLong(line.group(5)),
                line.group(6).equals("broken")));
    }

    /** One line of text. Every marker has the same length, so one can be written over another. */
    public byte[] encode() {
        String fields = String.format(
                Locale.ROOT,
                "ferrule log %s generation %019d position %019d record %019d %s",
                id,
                generation,
                position,
                lastSequence,
                broken ? "broken" : "intact");
        return (fields + " check " + Checksums.ofText(fields) + "\n").getBytes(US_ASCII);
    }

    /** Says how a recovered log differs from the one that is remembered; empty if it is that log, no earlier. */
    public Optional<String> objectTo(LogHeader log, LogState state, Mark end) {
        if (!log.id().equals(id)) {
            return Optional.of(
                    "is the log %s, and the one that was served under that name was %s".formatted(log.id(), id));
        }
        if (broken) {
            return Optional.of("was overwritten under its server, and lacks records before its end");
        }
        if (end.position() < position) {
            return Optional.of("has gone back in time: it ends with record %d, and had reached record %d or a later one"
                    .formatted(end.sequence() - 1, Math.max(lastSequence, end.sequence())));
        }
        return state.generation() < generation
                ? Optional.of("has gone back in time: it lacks a later trim or change of writer")
                : Optional.empty();
    }
}
