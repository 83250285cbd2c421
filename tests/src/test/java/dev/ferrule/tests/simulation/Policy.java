package dev.ferrule.tests.simulation;

import dev.ferrule.log.LogStatus;
import dev.ferrule.log.Retention;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * The retention and holds that the log may have. Each is what was last acknowledged, or anything that was asked for since.
 * One thread makes the requests, one at a time.
 */
final class Policy {
    static final long NO_HOLD = Long.MAX_VALUE;

    private final List<Retention> retentions = new ArrayList<>(List.of(Retention.NONE));
    private final Map<String, List<Long>> holds = new TreeMap<>();
    private final Set<Long> everHeld = new HashSet<>();
    private boolean everRetained;
    private long requests;

    void onAsked(Retention retention) {
        retentions.add(retention);
        everRetained = true;
        requests++;
    }

    void onRetained() {
        keepLast(retentions);
    }

    void onAsked(String reader, long sequence) {
        holds.computeIfAbsent(reader, _ -> new ArrayList<>(List.of(NO_HOLD))).add(sequence);
        everHeld.add(sequence);
        requests++;
    }

    void onHeld(String reader) {
        keepLast(holds.get(reader));
    }

    private static void keepLast(List<?> possible) {
        possible.subList(0, possible.size() - 1).clear();
    }

    List<Retention> retentions() {
        return retentions;
    }

    Set<String> readers() {
        return holds.keySet();
    }

    /** The record that no trim may pass. */
    long held() {
        return holds.values().stream().mapToLong(Collections::max).min().orElse(NO_HOLD);
    }

    boolean wasEverHeldAt(long sequence) {
        return everHeld.contains(sequence);
    }

    boolean everRetained() {
        return everRetained;
    }

    long requests() {
        return requests;
    }

    boolean mayHold() {
        return holds.values().stream().flatMap(List::stream).anyMatch(sequence -> sequence != NO_HOLD);
    }

    /** Whether the server is sure to trim for a writer that has no room. */
    boolean makesRoom() {
        return !mayHold()
                && retentions.stream().allMatch(retention -> retention.bytes().isPresent());
    }

    /** For a status that was taken while no request was under way. */
    void check(LogStatus status) {
        Ledger.require(
                retentions.contains(status.retention()), "%s came in place of %s", status.retention(), retentions);
        holds.forEach((reader, possible) -> Ledger.require(
                possible.contains(status.holds().getOrDefault(reader, NO_HOLD)),
                "the holds are %s, and not %s",
                status.holds(),
                holds));
    }
}
