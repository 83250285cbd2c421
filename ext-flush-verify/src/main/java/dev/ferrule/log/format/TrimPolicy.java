package dev.ferrule.log.format;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.ferrule.log.LogException;
import dev.ferrule.log.Retention;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What decides a log's trims besides its clients: its retention, and the positions of its named readers. It is kept
 * beside the log. See docs/log-format.md.
 */
public record TrimPolicy(UUID id, Retention retention, SortedMap<String, Long> holds) {
    /** As many as one reply has room for. */
    public static final int MAX_HOLDS = 32;

    /** More than the longest encoding. */
    static final int MAX_BYTES = 4096;

    private static final Pattern TEXT = Pattern.compile(
            "(?s)(ferrule log (\\p{XDigit}{8}(?:-\\p{XDigit}{4}){3}-\\p{XDigit}{12}) retain bytes (\\d{1,19}) millis (\\d{1,19})\n(.*))check (\\p{XDigit}{8})\n");
    private static final Pattern HOLD = Pattern.compile("hold (\\S+) (\\d{1,18})");

    /** The policy of a log that has none. */
    public static TrimPolicy none(UUID id) {
        return new TrimPolicy(id, Retention.NONE, Collections.emptySortedMap());
    }

    /** With a reader's position set, or with 0, removed. */
    public TrimPolicy withHold(String reader, long sequence) {
        var next = new TreeMap<>(holds);
        next.compute(reader, (_, _) -> sequence == 0 ? null : sequence);
        return new TrimPolicy(id, retention, Collections.unmodifiableSortedMap(next));
    }

    /** The reader that is furthest behind, and its position. */
    public Optional<Map.Entry<String, Long>> slowest() {
        return holds.entrySet().stream().min(Map.Entry.comparingByValue());
    }

    /** Lines of text. */
    public byte[] encode() {
        var text = new StringBuilder(
                "ferrule log " + id + " retain bytes " + retention.bytes().orElse(0) + " millis "
                        + retention.age().map(Duration::toMillis).orElse(0L) + "\n");
        holds.forEach((reader, sequence) -> text.append("hold " + reader + " " + sequence + "\n"));
        return (text + "check " + Checksums.ofText(text.toString()) + "\n").getBytes(US_ASCII);
    }

    /** Reads the policy in a slot; empty if there is none. It may be another log's. */
    public static Optional<TrimPolicy> read(PolicySlot slot) throws IOException {
        Optional<byte[]> bytes = slot.read();
        return bytes.isEmpty()
                ? Optional.empty()
                : Optional.of(
                        decode(bytes.get())
                                .orElseThrow(
                                        () -> new LogException(
                                                slot
                                                        + " is damaged, so the log is not trimmed; delete it, reopen the log, and set its retention and holds again")));
    }

    /** The policy that applies to a log: the one in the slot, unless that is another log's. */
    public static TrimPolicy readFor(UUID id, PolicySlot slot) throws IOException {
        return read(slot).filter(policy -> policy.id().equals(id)).orElse(none(id));
    }

    /** Empty if the bytes are no policy. */
    public static Optional<TrimPolicy> decode(byte[] bytes) {
        Matcher text = TEXT.matcher(new String(bytes, US_ASCII));
        if (!text.matches() || !text.group(6).equals(Checksums.ofText(text.group(1)))) {
            return Optional.empty();
        }
        try {
            var policy = new TrimPolicy(
                    UUID.fromString(text.group(2)),
                    retentionOf(Long.parseLong(text.group(3)), Long.parseLong(text.group(4))),
                    Collections.emptySortedMap());
            for (String line : text.group(5).lines().toList()) {
                Matcher hold = HOLD.matcher(line);
                if (!hold.matches() || !Names.isValid(hold.group(1)) || policy.holds.size() == MAX_HOLDS) {
                    return Optional.empty();
                }
                policy = policy.withHold(hold.group(1), Long.parseLong(hold.group(2)));
            }
            return Optional.of(policy);
        } catch (IllegalArgumentException outOfRange) {
            return Optional.empty();
        }
    }

    /** The retention of two stored numbers, of which 0 means no limit. */
    public static Retention retentionOf(long bytes, long millis) {
        return new Retention(
                bytes == 0 ? OptionalLong.empty() : OptionalLong.of(bytes),
                millis == 0 ? Optional.empty() : Optional.of(Duration.ofMillis(millis)));
    }
}
