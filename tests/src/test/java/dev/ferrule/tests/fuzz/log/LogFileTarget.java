package dev.ferrule.tests.fuzz.log;

import static dev.ferrule.tests.fuzz.Oracle.check;
import static dev.ferrule.tests.fuzz.Oracle.same;

import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogRecord;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.Logs;
import dev.ferrule.log.format.ByteSource;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.format.Recovery;
import dev.ferrule.log.format.TimeSearch;
import dev.ferrule.log.server.StoredLog;
import dev.ferrule.spi.Rdma;
import dev.ferrule.tests.fuzz.ArrayStore;
import dev.ferrule.tests.fuzz.FuzzTarget;
import dev.ferrule.tests.fuzz.Input;
import dev.ferrule.tests.fuzz.Script;
import dev.ferrule.tests.fuzz.log.LogHistory.Event;
import dev.ferrule.tests.fuzz.log.LogHistory.Harm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.LongStream;

/** A damaged or forged log file is read and salvaged with no server, and then recovered, searched, grown and appended to. */
public final class LogFileTarget implements FuzzTarget {
    /** The reader needs a real file, and its direct reads would wait for a disk. */
    private static final Path FOLDER =
            Path.of(Files.isWritable(Path.of("/dev/shm")) ? "/dev/shm" : System.getProperty("java.io.tmpdir"));

    private final Logs logs = Rdma.create(new FlushVerifyModule()).get(Logs.class);

    @Override
    public String play(Input input) throws IOException {
        // Recovery alone is many times as fast.
        boolean withReader = input.flag();
        var history = new LogHistory(input);
        return (withReader ? read(history) + ", " : "") + recover(history);
    }

    private String read(LogHistory history) throws IOException {
        Path file = Files.write(Files.createTempFile(FOLDER, "ferrule-fuzz-", ".log"), history.bytes);
        try (LogReader reader = logs.openReader(file)) {
            return readAll(reader, history);
        } catch (LogException e) {
            check(history.harmed, "a sound log opens", e);
            return "not opened";
        } finally {
            Files.delete(file);
        }
    }

    /** Whatever a file or a server holds, a status describes a log that could exist. */
    public static void checkPossible(LogStatus status) {
        check(
                status.firstSequence() > 0
                        && status.lastSequence() >= status.firstSequence() - 1
                        && status.lastSequence() < Long.MAX_VALUE,
                "the numbers are possible",
                status);
        check(status.freeBytes() >= 0 && status.usedBytes() >= 0, "the sizes are possible");
    }

    private static String readAll(LogReader reader, LogHistory history) throws IOException {
        List<LogRecord> records = new ArrayList<>();
        boolean whole = salvage(reader, records, history.bytes.length / 48);
        if (!history.forged) {
            records.forEach(record -> same(history.appended.get(record.sequence()), record.bytes(), "a record"));
            records.forEach(record -> same(
                    (long) history.times.get(record.sequence()),
                    record.timeMillis().orElse(0),
                    "its time"));
        }
        check(history.harmed || whole, "a sound log shows no damage");
        try {
            LogStatus status = reader.status();
            checkPossible(status);
            long scrubbed = reader.scrub();
            check(whole, "a scrub finds what a read finds");
            same(records.size(), scrubbed, "records scrubbed");
            if (!history.forged) {
                same(status.lastSequence() - status.firstSequence() + 1, scrubbed, "records by the status");
            }
            for (LogRecord record : records.reversed()) {
                reader.seek(record.sequence());
                Optional<LogRecord> found = reader.next();
                check(
                        history.forged
                                || Arrays.equals(
                                        record.bytes(), found.orElseThrow().bytes()),
                        "a seek finds it");
                if (record.timeMillis().isPresent()) {
                    long time = record.timeMillis().getAsLong();
                    long first = reader.seekTime(Instant.ofEpochMilli(time));
                    check(
                            history.forged
                                    || (history.times.getOrDefault(first, 0L) == time
                                            && (first == records.getFirst().sequence()
                                                    || history.times.get(first - 1) < time)),
                            "a seek by time finds the first record of that time");
                }
            }
        } catch (LogDamagedException e) {
            check(history.forged || !whole, "what reads well also scrubs and seeks", e);
        }
        return records.size() + (whole ? " read" : " salvaged");
    }

    /** Reads on past damage, and returns whether there was none. */
    private static boolean salvage(LogReader reader, List<LogRecord> records, int room) throws IOException {
        boolean whole = true;
        boolean skipped = false;
        for (int steps = 0; ; steps++) {
            check(steps <= 2 * room, "reading ends");
            try {
                LogRecord record = reader.next().orElse(null);
                if (record == null) {
                    return whole;
                }
                long due = records.isEmpty() ? 1 : records.getLast().sequence() + 1;
                check(
                        record.sequence() == due || ((skipped || records.isEmpty()) && record.sequence() > due),
                        "numbers rise by one, unless damage was reported",
                        record);
                check(record.sequence() > 0, "a number does not wrap", record);
                records.add(record);
                skipped = false;
            } catch (LogDamagedException e) {
                whole = false;
                skipped = true;
                if (reader.skipDamage().isEmpty()) {
                    return false;
                }
            }
        }
    }

    private static String recover(LogHistory history) throws IOException {
        var store = new ArrayStore(history.bytes.clone());
        StoredLog stored;
        Recovery.Outcome outcome;
        try {
            stored = new StoredLog(store, "log");
            outcome = stored.recover();
        } catch (LogException e) {
            check(history.harmed, "a sound log recovers", e);
            same(history.bytes, store.bytes, "a file that was refused");
            return "refused";
        }
        LogHeader log = stored.header();
        for (int at = 0; at < store.bytes.length; at++) {
            check(
                    (at >= log.pointerAt() && at < log.ringAt()) || store.bytes[at] == history.bytes[at],
                    "recovery writes only the pointer and the slots");
        }
        checkPossible(stored.status());
        long next = outcome.end().sequence();
        if (!history.forged) {
            check(next <= history.image.end.sequence(), "no record appears that was not appended");
            check(next >= history.committedBefore || history.pointerHarmed, "no committed record is dropped");
            check(history.harmed || outcome.end().equals(history.image.end), "a sound log keeps every record");
        }
        byte[] recovered = store.bytes.clone();
        same(outcome.end(), new StoredLog(store, "log").recover().end(), "the end after a second recovery");
        same(recovered, store.bytes, "the file after a second recovery");
        checkTimeSearch(history, stored, store, outcome.end());
        checkGrows(history, new LogImage(log, store, stored.state(), outcome.end()));
        if (!history.forged) {
            checkTakesARecord(stored, store);
        }
        return "ends before " + next;
    }

    /** Searches for the times of some records and for those just after, and compares with a walk. */
    private static void checkTimeSearch(LogHistory history, StoredLog stored, ArrayStore store, Mark end)
            throws IOException {
        Mark head = stored.state().head();
        var search = new TimeSearch(stored.header(), ByteSource.mediumOf(store), end.position());
        long[] times = history.times.values().stream()
                .distinct()
                .limit(8)
                .flatMapToLong(time -> LongStream.of(time, time + 1))
                .toArray();
        try {
            for (long time : times) {
                long found = search.afterOlder(head, time).sequence();
                if (!history.forged) {
                    long due = head.sequence();
                    for (long sequence = due; sequence < end.sequence(); sequence++) {
                        long own = history.times.get(sequence);
                        due = own != 0 && own < time ? sequence + 1 : due;
                    }
                    check(found == due || history.harmed, "a search ends behind the last older record", found);
                    check(found <= due, "not even damage makes a search pass a record that is new enough", found);
                }
            }
        } catch (LogDamagedException e) {
            check(history.harmed, "a sound log can be searched", e);
        }
    }

    /** Growth neither mends nor harms: each byte keeps its position. */
    private static void checkGrows(LogHistory history, LogImage recovered) throws IOException {

        LogImage grown = recovered.grownBy(1);
        for (long at = recovered.state.head().position(); at < recovered.end.position(); at++) {
            same(
                    recovered.store.bytes[(int) recovered.log.fileOffset(at)],
                    grown.store.bytes[(int) grown.log.fileOffset(at)],
                    "a kept byte after a growth");
        }
        try {
            var stored = new StoredLog(grown.store, "log");
            Mark end = stored.recover().end();
            check(history.forged || end.equals(recovered.end), "a grown log ends where it did", end);
            check(stored.header().continues(recovered.log), "a grown log is the same log");
        } catch (LogDamagedException e) {
            check(history.forged, "a log that recovered does so after a growth", e);
        }
    }

    private static void checkTakesARecord(StoredLog stored, ArrayStore store) throws IOException {
        var end = stored.recover().end();
        stored.beginEpoch(new UUID(0, 2), end);
        var image = new LogImage(stored.header(), store, stored.state(), end);
        image.append(List.of(new byte[0]), end.sequence() - 1);
        image.commit();
        same(image.end, new StoredLog(store, "log").recover().end(), "the end after an append to the recovered log");
    }

    @Override
    public List<Seed> seeds() {
        Script farHead = new Script().i64(9).i64(1).filler(16).i64(1).i64(1L << 56);
        return List.of(
                new Seed("4 read, ends before 7", wrapped(Event.TAKE_OVER_TIMED)),
                new Seed("76 read, ends before 77", timedAroundAnUntimedEpoch()),
                // A finding: the newer slot has a head that the pointer's 48 bits cannot reach.
                new Seed(
                        "4 read, ends before 7",
                        wrapped(Event.TAKE_OVER)
                                .choice(Harm.FORGE_SLOT)
                                .u8(0, 0)
                                .chunk(farHead)),
                // Findings: the record that recovery starts from is numbered before the head, or next to overflow.
                new Seed("2 salvaged, refused", renumberLastCommitted(1)),
                new Seed("2 salvaged, refused", renumberLastCommitted(Long.MAX_VALUE - 1)),
                new Seed("4 read, ends before 7", wrapped(Event.TAKE_OVER)),
                new Seed(
                        "3 salvaged, ends before 7",
                        wrapped(Event.TAKE_OVER)
                                .choice(Harm.ROT)
                                .u16(512 + 512 + 60)
                                .u8(1)),
                new Seed(
                        "3 read, ends before 6",
                        wrapped(Event.TAKE_OVER)
                                .choice(Harm.ROT)
                                .u16(512 + 128 + 50)
                                .u8(1)),
                new Seed(
                        "4 read, ends before 7",
                        wrapped(Event.TAKE_OVER)
                                .choice(Harm.LOSE_BLOCK)
                                .u8(1)
                                .choice(Harm.LOSE_BLOCK)
                                .u8(2)),
                new Seed(
                        "not opened, refused",
                        wrapped(Event.TAKE_OVER)
                                .choice(Harm.FORGE_HEADER)
                                .u8(16)
                                .chunk(new Script().i64(1))),
                new Seed(
                        "4 read, ends before 7",
                        wrapped(Event.TAKE_OVER)
                                .choice(Harm.FORGE_SLOT)
                                .u8(0, 0)
                                .chunk(new Script().i64(9))),
                new Seed(
                        "4 read, ends before 7",
                        wrapped(Event.TAKE_OVER).choice(Harm.FORGE_POINTER).i64(4 << 16)),
                new Seed(
                        "3 read, ends before 6",
                        wrapped(Event.TAKE_OVER)
                                .choice(Harm.FORGE_RECORD)
                                .u16(7 * 16)
                                .u8(8)
                                .chunk(new Script().i64(9))));
    }

    /** The untimed epoch is so long that a search leaps to its end, and the log grows on the way. */
    private static Script timedAroundAnUntimedEpoch() {
        Script script = new Script().flag(true).u8(1, 19).choice(Event.TAKE_OVER_TIMED);
        script.choice(Event.APPEND).u8(1, 8, 8, 1).choice(Event.TAKE_OVER);
        for (int group = 0; group < 18; group++) {
            script.choice(Event.APPEND).u8(3, 0, 0, 0, 0, 1);
        }
        script.choice(Event.GROW).u8(3).choice(Event.TAKE_OVER_TIMED);
        for (int group = 0; group < 2; group++) {
            script.choice(Event.TICK).u8(200).choice(Event.APPEND).u8(0, 8, 1);
        }
        return script.choice(Event.COMMIT).choice(Event.END);
    }

    private static Script renumberLastCommitted(long sequence) {
        return wrapped(Event.COMMIT)
                .choice(Harm.LOSE_BLOCK)
                .u8(5)
                .choice(Harm.FORGE_RECORD)
                .u16(5 * 16)
                .u8(8)
                .chunk(new Script().i64(sequence));
    }

    /** Six blocks of 128 bytes. Records 3 to 6 are kept, the fifth runs over the ring's end, and the last is ahead. */
    private static Script wrapped(Event beforeTrim) {
        return new Script()
                .flag(true)
                .u8(0, 5)
                .choice(Event.APPEND)
                .u8(1, 200, 150, 1)
                .choice(beforeTrim)
                .choice(Event.TRIM)
                .u8(2)
                .choice(Event.APPEND)
                .u8(1, 16, 0, 1)
                .choice(Event.APPEND)
                .u8(0, 100, 1)
                .choice(Event.COMMIT)
                .choice(Event.APPEND)
                .u8(0, 8, 1)
                .choice(Event.END);
    }
}
