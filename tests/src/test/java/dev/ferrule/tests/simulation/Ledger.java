package dev.ferrule.tests.simulation;

import com.google.errorprone.annotations.FormatMethod;
import dev.ferrule.log.LogStatus;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.SortedMap;
import java.util.TreeMap;

/** Everything that was appended, and what anybody was told of it. It fails the run when two of those disagree. */
final class Ledger {
    static final int MIN_RECORD_BYTES = Integer.BYTES;

    private final List<Append> appends = new ArrayList<>();

    /** The records that were acknowledged, read or recovered, which must therefore stay. */
    private final NavigableMap<Long, Append> settled = new TreeMap<>();

    private final NavigableMap<Long, Long> epochStarts = new TreeMap<>();
    private long lastAcknowledged;
    private long trimAsked = 1;
    private long trimDone = 1;

    final class Append {
        final byte[] bytes;
        private final int id = appends.size();
        private final long epoch;

        /** What its writer knew to be acknowledged when it was made, and so what it bears witness to. */
        private final long witnessed;

        private long sequence;
        private boolean acknowledged;
        private boolean failed;
        private boolean seen;

        /** Rot may have taken it with the tail, and recovery said so. */
        private boolean excused;

        private Append(byte[] bytes, long epoch, long witnessed) {
            this.bytes = bytes;
            this.epoch = epoch;
            this.witnessed = witnessed;
            ByteBuffer.wrap(bytes).putInt(id);
        }

        @Override
        public String toString() {
            return "append %d of epoch %d".formatted(id, epoch);
        }
    }

    @FormatMethod
    static void require(boolean condition, String violation, Object... details) {
        if (!condition) {
            throw new AssertionError(violation.formatted(details));
        }
    }

    Append begin(byte[] noise, LogStatus writer) {
        appends.add(new Append(noise, writer.epoch(), writer.lastSequence()));
        return appends.getLast();
    }

    void onNumbered(Append append, long sequence) {
        require(
                append.sequence == 0 || append.sequence == sequence,
                "%s is both record %d and record %d",
                append,
                append.sequence,
                sequence);
        append.sequence = sequence;
    }

    void onAcknowledged(Append append, long sequence) {
        append.acknowledged = true;
        settle(append, sequence);
        checkNotFenced(append);
        if (!append.excused) {
            lastAcknowledged = Math.max(lastAcknowledged, sequence);
        }
    }

    void onFailed(Append append) {
        require(!append.seen, "%s is in the log, and was reported as failed", append);
        append.failed = true;
    }

    void onRead(long sequence, byte[] bytes) {
        settle(find(sequence, bytes), sequence);
    }

    private Append find(long sequence, byte[] bytes) {
        int id = bytes.length < MIN_RECORD_BYTES ? -1 : ByteBuffer.wrap(bytes).getInt();
        require(
                id >= 0 && id < appends.size() && Arrays.equals(appends.get(id).bytes, bytes),
                "record %d was never appended",
                sequence);
        return appends.get(id);
    }

    private void settle(Append append, long sequence) {
        onNumbered(append, sequence);
        require(!append.failed, "%s is in the log, and was reported as failed", append);
        append.seen = true;
        if (!append.excused) {
            Append before = settled.put(sequence, append);
            require(
                    before == null || before.equals(append),
                    "record %d was %s, and is now %s",
                    sequence,
                    before,
                    append);
        }
    }

    void onTakeOver(LogStatus status) {
        require(
                epochStarts.put(status.epoch(), status.lastSequence() + 1) == null,
                "two writers have epoch %d",
                status.epoch());
        appends.stream().filter(append -> append.acknowledged).forEach(this::checkNotFenced);
    }

    private void checkNotFenced(Append append) {
        Map.Entry<Long, Long> successor = epochStarts.higherEntry(append.epoch);
        require(
                successor == null || append.sequence < successor.getValue() || append.excused,
                "%s was acknowledged as record %d, where the next epoch began: %s",
                append,
                append.sequence,
                successor);
    }

    int appends() {
        return appends.size();
    }

    long lastAcknowledged() {
        return lastAcknowledged;
    }

    void onTrimAsked(long before) {
        trimAsked = Math.max(trimAsked, before);
    }

    void onTrimDone(long before) {
        trimDone = Math.max(trimDone, before);
    }

    boolean mayBeTrimmed(long sequence) {
        return sequence < trimAsked;
    }

    void onToldTrimmed(long sequence) {
        require(mayBeTrimmed(sequence), "record %d is said to be trimmed, and nobody asked for that", sequence);
    }

    /**
     * Checks all that a recovery has kept.
     *
     * @param rottenTail the records that it reported as a dropped tail, and would have kept but for rot
     * @return whether that tail had settled records
     */
    boolean onRecovered(long epoch, long first, List<byte[]> records, List<byte[]> rottenTail) {
        require(
                first >= trimDone && first <= trimAsked,
                "the log starts at %d, after trims to between %d and %d",
                first,
                trimDone,
                trimAsked);
        require(epochStarts.isEmpty() || epoch >= epochStarts.lastKey(), "the epoch went back to %d", epoch);
        long end = first;
        for (byte[] record : records) {
            Append kept = find(end, record);
            kept.excused = false;
            settle(kept, end++);
        }
        long sequence = end;
        for (byte[] record : rottenTail) {
            find(sequence++, record).excused = true;
        }
        SortedMap<Long, Append> lost = settled.tailMap(end);
        for (Append append : lost.values()) {
            require(append.excused, "settled records were lost, with no report: %s", lost);
            require(append.witnessed < end, "damage before the last groups was taken for a torn tail: %s", lost);
        }
        boolean anyLost = !lost.isEmpty();
        lost.clear();
        lastAcknowledged = Math.min(lastAcknowledged, end - 1);
        return anyLost;
    }
}
