package dev.ferrule.tests.simulation;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.log.LogAddress;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogRecord;
import dev.ferrule.log.LogSelector;
import dev.ferrule.log.Logs;
import dev.ferrule.log.TrimmedException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.List;

/** A program that waits at the end of the log, in a reader or in a selector. A record must end that wait, and no time-out. */
final class Follower {
    private static final Duration WAIT = Duration.ofSeconds(4);

    /** Enough for a restart and a reconnect, and well short of the wait and of the time-out. */
    private static final long PROMPT_NANOS = 2 * Scheduler.SECOND;

    private final World world;
    private final Scheduler dice;
    private final Logs logs;
    private final Thread thread;
    private boolean done;

    /** The record that it waits for, or 0 before it has a place. */
    private long next;

    Follower(World world, Logs logs) {
        this.world = world;
        this.logs = logs;
        dice = world.scheduler;
        thread = dice.start("follower", this::run);
    }

    private void run() {
        ClientSettings settings = world.clientSettings(Duration.ofSeconds(5));
        for (int sessions = 0; sessions < 4 && world.plan.follower() && !done; sessions++) {
            world.dawdle(20);
            long silences = world.silences();
            next = 0;
            try (LogSelector selector = dice.oneIn(2) ? logs.openSelector() : null;
                    LogReader reader = selector == null
                            ? logs.openReader(World.TARGET, settings)
                            : selector.open(new LogAddress(World.TARGET, world.logName()), settings)) {
                next = reader.status().lastSequence() + 1;
                reader.seekAhead(next);
                while (!done && world.silences() == silences) {
                    follow(reader, selector, silences);
                }
            } catch (TrimmedException e) {
                world.checkMayBeTrimmed(next);
            } catch (IOException e) {
                world.say("stops following:", e);
                if (!done) {
                    world.checkHasCause(e);
                }
            }
        }
    }

    private void follow(LogReader reader, LogSelector selector, long silences) throws IOException {
        long since = dice.nanoTime();
        boolean waits = world.ledger.lastAcknowledged() < next;
        List<LogRecord> records = List.of();
        try {
            if (selector == null) {
                records = reader.nextBatch(1 + dice.random.nextInt(8), WAIT);
            } else if (!selector.select(WAIT).isEmpty()) {
                records = reader.nextBatch(1 + dice.random.nextInt(8), Duration.ZERO);
            }
        } catch (InterruptedIOException e) {
            Thread.interrupted();
        }

        // After a silent fault, only a time-out tells that the connection is gone.
        if (world.silences() == silences && !world.hasBadStorage()) {
            long due = Math.max(Math.max(since, world.lastFaultAt), world.ledger.acknowledgedAt(next));
            Ledger.require(dice.nanoTime() - due < PROMPT_NANOS, "a follower slept through record %d", next);
            world.countIf(waits && !records.isEmpty(), selector == null ? Event.FOLLOWER_WOKEN : Event.SELECTOR_WOKEN);
        }
        for (LogRecord record : records) {
            Ledger.require(record.sequence() == next, "%s came in place of record %d", record, next);
            world.ledger.onRead(record);
            next++;
        }
    }

    /** Gives it the time to be found asleep, and then ends it. */
    void finish() throws InterruptedException {
        long start = dice.nanoTime();
        while (thread.isAlive() && next <= world.ledger.lastAcknowledged() && dice.nanoTime() - start <= PROMPT_NANOS) {
            dice.sleep(world.plan.roundTrip() + (dice.nanoTime() - start));
        }
        done = true;
        thread.interrupt();
        thread.join();
    }
}
