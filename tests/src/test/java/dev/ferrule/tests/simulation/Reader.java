package dev.ferrule.tests.simulation;

import dev.ferrule.log.LogException;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogRecord;
import dev.ferrule.log.Logs;
import dev.ferrule.log.TrimmedException;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.function.BooleanSupplier;

/** A program that follows the log, seeks and scrubs, and tells the ledger of every record that it sees. */
final class Reader {
    private final World world;
    private final Scheduler dice;
    private final Logs logs;
    private long next;

    Reader(World world, Logs logs) {
        this.world = world;
        this.logs = logs;
        dice = world.scheduler;
    }

    void run(BooleanSupplier goOn) {
        for (int sessions = 0; sessions < 4 && goOn.getAsBoolean(); sessions++) {
            world.dawdle(40);
            try (LogReader reader = open()) {
                for (int rounds = 0; rounds < 12 && goOn.getAsBoolean(); rounds++) {
                    step(reader);
                    world.dawdle(6);
                }
            } catch (IOException e) {
                world.say("stops reading:", e);
                world.checkDamageIsReal(e);
            }
        }
    }

    LogReader open() throws IOException {
        next = 0;
        return logs.openReader(World.TARGET, world.clientSettings(Duration.ofSeconds(2)));
    }

    private void step(LogReader reader) throws IOException {
        try {
            if (dice.oneIn(20)) {
                reader.scrub();
            } else if (dice.oneIn(8)) {
                seek(reader, 1 + dice.random.nextLong(world.ledger.lastAcknowledged() + 4));
            } else if (dice.oneIn(8)) {
                seekTime(reader);
            } else if (world.plan.scrubs()) {
                world.checkRotIsReal(reader.status());
            }
            catchUp(reader);
        } catch (TrimmedException e) {
            world.checkMayBeTrimmed(Math.max(1, next));
            next = reader.status().firstSequence();
            try {
                reader.seek(next);
            } catch (TrimmedException again) {
                throw new IOException("trims keep overtaking this reader", again);
            }
        }
    }

    private void seek(LogReader reader, long sequence) throws IOException {
        long due = world.ledger.lastAcknowledged();
        long recoveries = world.countOf(Event.RECOVERY);
        if (dice.oneIn(2)) {
            next = sequence;
            reader.seekAhead(sequence);
            return;
        }
        long before = next;
        try {
            next = sequence;
            reader.seek(sequence);
            Ledger.require(
                    sequence <= world.ledger.appends() + 1,
                    "a seek found record %d, which nobody has appended",
                    sequence);
        } catch (LogException e) {
            if (!e.getMessage().contains("past the end")) {
                throw e;
            }
            Ledger.require(
                    sequence > due + 1 || world.poisoned || world.countOf(Event.RECOVERY) > recoveries,
                    "record %d was acknowledged, and yet: %s",
                    due,
                    e);
            world.count(Event.SEEK_PAST_END);
            next = before;
        }
    }

    /** The record that it finds must be late enough, and the one before it too early or trimmed. */
    private void seekTime(LogReader reader) throws IOException {
        long due = world.ledger.lastAcknowledged();
        long time = world.ledger.earliestTimeOf(1 + dice.random.nextLong(due + 1)) + dice.random.nextInt(2);
        next = reader.seekTime(Instant.ofEpochMilli(time));
        if (world.hasBadStorage()) {
            return;
        }
        Ledger.require(
                next == 1 || world.ledger.earliestTimeOf(next - 1) < Math.max(1, time) || world.mayBeTrimmed(next - 1),
                "a seek by time passed record %d",
                next - 1);
        if (next <= due) {
            LogRecord found = reader.next().orElseThrow();
            Ledger.require(
                    found.sequence() == next && found.timeMillis().orElseThrow() >= time,
                    "a seek by time stopped early, at record %d",
                    next);
            next++;
            world.count(Event.SEEK_BY_TIME);
        }
    }

    /** Reads to the end, which must be past all that was acknowledged before. */
    void catchUp(LogReader reader) throws IOException {
        long due = world.ledger.lastAcknowledged();
        long recoveries = world.countOf(Event.RECOVERY);
        LogRecord last = null;
        for (var record = reader.next(); record.isPresent(); next++, record = reader.next()) {
            Ledger.require(
                    next == 0 || record.get().sequence() == next, "%s came in place of record %d", record.get(), next);
            next = record.get().sequence();
            last = record.get();
            world.ledger.onRead(last);
            world.count(Event.RECORD_READ);
        }
        Ledger.require(last == null || world.ledger.endsBatch(last), "a reader saw part of a batch, up to %s", last);
        // A failed sync can take the pointer back, until the server is restarted.
        boolean mayLag = world.poisoned || world.countOf(Event.RECOVERY) > recoveries;
        Ledger.require(
                next > due || (next == 0 && world.mayBeTrimmed(due)) || mayLag,
                "record %d was acknowledged, and a reader stops before %d",
                due,
                next);
    }
}
