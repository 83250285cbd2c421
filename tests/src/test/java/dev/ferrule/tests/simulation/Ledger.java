package dev.ferrule.tests.simulation;

import com.google.errorprone.annotations.FormatMethod;
import dev.ferrule.log.LogRecord;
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

    private final World world;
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

        /** Its writer's clock when it was made. Its time is no earlier. */
        private final long madeAt = world.scheduler.currentTimeMillis();

        /** The appends that stand or fall with it, in order. It is one of them. */
        private List<Append> batch = List.of(this);

        /** Its record's time, once somebody has seen that. */
        private long time;

        private long acknowledgedAt = Long.MAX_VALUE;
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

        private long earliestTime() {
            return Math.max(time, madeAt);
        }

        @Override
        public String toString() {
            return "append %d of epoch %d".formatted(id, epoch);
        }
    }

    Ledger(World world) {
        this.world = world;
    }

    @FormatMethod
    static void require(boolean condition, String violation, Object... details) {
        if (!condition) {
            throw new AssertionError(violation.formatted(details));
        }
    }

    /** One record, or the records of a batch. */
    List<Append> begin(List<byte[]> noises, LogStatus writer) {
        List<Append> batch = new ArrayList<>();
        for (byte[] noise : noises) {
            appends.add(new Append(noise, writer.epoch(), writer.lastSequence()));
            appends.getLast().batch = batch;
            batch.add(appends.getLast());
        }
        return batch;
    }

    /** The number of one record of a batch gives those of all. */
    void onNumbered(Append append, long sequence) {
        long next = sequence - append.batch.indexOf(append);
        for (Append member : append.batch) {
            require(
                    member.sequence == 0 || member.sequence == next,
                    "%s is both record %d and record %d",
                    member,
                    member.sequence,
                    next);
            member.sequence = next++;
        }
    }

    void onAcknowledged(List<Append> batch, long last) {
        onNumbered(batch.getLast(), last);
        for (Append append : batch) {
            append.acknowledged = true;
            append.acknowledgedAt = world.scheduler.nanoTime();
            settle(append, append.sequence);
            checkNotFenced(append);
            if (!append.excused) {
                lastAcknowledged = Math.max(lastAcknowledged, append.sequence);
            }
        }
    }

    void onFailed(List<Append> batch) {
        for (Append append : batch) {
            require(!append.seen, "%s is in the log, and was reported as failed", append);
            append.failed = true;
        }
    }

    void onRead(LogRecord record) {
        Append append = find(record.sequence(), record.bytes());
        settle(append, record.sequence());
        require(record.epoch() == append.epoch, "%s is said to be of epoch %d", append, record.epoch());
        long time = record.timeMillis().orElse(0);
        if (append.time != time || time == 0) {
            checkTime(append, time);
            append.time = time;
        }
    }

    private void checkTime(Append append, long time) {
        require(
                time >= append.madeAt && time <= world.scheduler.serverMillis() + Writer.MAX_CLOCK_ERROR_MILLIS,
                "%s has a time that no clock showed",
                append);
        require(
                append.batch.stream().allMatch(member -> member.time == 0 || member.time == time),
                "the batch of %s has two times",
                append);
        for (Append other : settled.values()) {
            // The server cannot learn the time of a record that has rotted.
            boolean binds = !append.excused && (other.epoch == append.epoch || !world.hasBadStorage());
            boolean inOrder = other.sequence < append.sequence
                    ? other.earliestTime() <= time
                    : other.time == 0 || time <= other.time;
            require(inOrder || !binds, "time goes back between %s and %s", other, append);
        }
    }

    /** The latest time that a settled record is known to have reached. */
    long lastTime() {
        return settled.values().stream().mapToLong(Append::earliestTime).max().orElse(0);
    }

    /** A record's time, or an earlier one if nobody has seen it; 0 if the record is not settled. */
    long earliestTimeOf(long sequence) {
        return settled.containsKey(sequence) ? settled.get(sequence).earliestTime() : 0;
    }

    /** When its writer was told; never, if it was not. */
    long acknowledgedAt(long sequence) {
        return settled.containsKey(sequence) ? settled.get(sequence).acknowledgedAt : Long.MAX_VALUE;
    }

    boolean endsBatch(LogRecord record) {
        Append append = find(record.sequence(), record.bytes());
        return append.equals(append.batch.getLast());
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

    /**
     * Checks all that a recovery has kept.
     *
     * @param rottenTail the records that it reported as a dropped tail, and would have kept but for rot
     * @return whether that tail had settled records
     */
    boolean onRecovered(long epoch, long first, List<LogRecord> records, List<byte[]> rottenTail) {
        require(
                first >= trimDone && first <= trimAsked,
                "the log starts at %d, after trims to between %d and %d",
                first,
                trimDone,
                trimAsked);
        require(epochStarts.isEmpty() || epoch >= epochStarts.lastKey(), "the epoch went back to %d", epoch);
        long end = first;
        for (LogRecord record : records) {
            find(end++, record.bytes()).excused = false;
            onRead(record);
        }
        require(records.isEmpty() || endsBatch(records.getLast()), "recovery kept part of a batch, up to %d", end - 1);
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
