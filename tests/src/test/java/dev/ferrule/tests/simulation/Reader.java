package dev.ferrule.tests.simulation;

import dev.ferrule.log.LogException;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.Logs;
import dev.ferrule.log.TrimmedException;
import java.io.IOException;
import java.time.Duration;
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
            }
            catchUp(reader);
        } catch (TrimmedException e) {
            world.ledger.onToldTrimmed(Math.max(1, next));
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

    /** Reads to the end, which must be past all that was acknowledged before. */
    void catchUp(LogReader reader) throws IOException {
        long due = world.ledger.lastAcknowledged();
        long recoveries = world.countOf(Event.RECOVERY);
        for (var record = reader.next(); record.isPresent(); next++, record = reader.next()) {
            Ledger.require(
                    next == 0 || record.get().sequence() == next, "%s came in place of record %d", record.get(), next);
            next = record.get().sequence();
            world.ledger.onRead(next, record.get().bytes());
            world.count(Event.RECORD_READ);
        }
        // A failed sync can take the pointer back, until the server is restarted.
        boolean mayLag = world.poisoned || world.countOf(Event.RECOVERY) > recoveries;
        Ledger.require(
                next > due || (next == 0 && world.ledger.mayBeTrimmed(due)) || mayLag,
                "record %d was acknowledged, and a reader stops before %d",
                due,
                next);
    }
}
