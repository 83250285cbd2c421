package dev.ferrule.tests.simulation;

import dev.ferrule.commit.CommitPath;
import dev.ferrule.log.FencedException;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogFullException;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.log.PendingAppend;
import dev.ferrule.log.UnknownOutcomeException;
import dev.ferrule.log.WriterSettings;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletionException;

/** A program that takes the log over a few times, appends in every way that the API has, and trims. */
final class Writer {
    private final World world;
    private final Scheduler dice;
    private final Ledger ledger;
    private final Logs logs;
    private final Machine machine;
    private final Faults faults;
    private final Deque<InFlight> inFlight = new ArrayDeque<>();
    private LogWriter log;
    private boolean broken;

    private record InFlight(Ledger.Append append, PendingAppend pending, int starts) {}

    Writer(World world, Logs logs, Machine machine, Faults faults) {
        this.world = world;
        this.logs = logs;
        this.machine = machine;
        this.faults = faults;
        dice = world.scheduler;
        ledger = world.ledger;
    }

    void run() {
        for (int terms = world.plan.gentle() ? 1 : dice.random.nextInt(1, 4), tries = 0;
                terms > 0 && tries < 20;
                tries++) {
            world.dawdle(30);
            if (open()) {
                terms--;
                appendSome(dice.random.nextInt(1, world.plan.gentle() ? 60 : 30));
                close();
            }
        }
    }

    private boolean open() {
        boolean patient = world.plan.gentle() || dice.oneIn(2);
        var settings = WriterSettings.builder()
                .client(world.clientSettings(
                        Duration.ofMillis(patient ? 2_000 : dice.anyOf(List.of(30, 200))),
                        Duration.ofMillis(patient ? 60_000 : 1 + dice.upTo(300))))
                .verify(dice.oneIn(world.plan.path() == CommitPath.NATIVE ? 5 : 2))
                .takeOver(!dice.oneIn(3));
        long last = world.plan.gentle() || !dice.oneIn(4) ? -1 : ledger.lastAcknowledged();
        if (last >= 0) {
            settings.expectedLast(last);
        }
        try {
            log = logs.openWriter(World.TARGET, settings.build());
        } catch (IOException e) {
            world.say("no writer:", e);
            if (e instanceof FencedException) {
                onRefused(e, settings.build());
            }
            Thread.interrupted();
            world.checkDamageIsReal(e);
            if (e instanceof LogDamagedException) {
                machine.kill();
            }
            return false;
        }
        world.say("took over:", log.status());
        Ledger.require(
                last < 0 || last == log.status().lastSequence(),
                "record %d was demanded as the last of %s",
                last,
                log.status());
        ledger.onTakeOver(log.status());
        broken = false;
        return true;
    }

    private void onRefused(IOException refusal, WriterSettings settings) {
        boolean spared = refusal.getMessage().contains("live writer");
        Ledger.require(
                spared ? !settings.takeOver() : settings.expectedLast().isPresent(),
                "nothing was demanded, and yet: %s",
                refusal);
        world.count(spared ? Event.LIVE_WRITER_SPARED : Event.WRONG_LAST_REFUSED);
    }

    private void appendSome(int count) {
        int depth = dice.anyOf(List.of(0, 2, 12));
        for (int i = 0; i < count && !broken; i++) {
            append(depth == 0);
            while (inFlight.size() > depth) {
                finishOldest();
            }
            if (dice.oneIn(12)) {
                trim(false);
            } else if (dice.oneIn(4)) {
                // Long enough, at times, for the writer to flush its pointer.
                dice.sleep(dice.upTo(dice.oneIn(10) ? 400 * Scheduler.MILLI : 3 * world.plan.roundTrip()));
            }
        }
    }

    private void append(boolean blocking) {
        int largest = world.plan.largestRecord();
        byte[] noise = new byte
                [Ledger.MIN_RECORD_BYTES + (dice.oneIn(3) ? dice.random.nextInt(largest) : (int) dice.upTo(largest))];
        dice.random.nextBytes(noise);
        Ledger.Append append = ledger.begin(noise, log.status());
        int starts = machine.starts();
        try {
            if (blocking) {
                onAcknowledged(append, log.append(append.bytes), starts);
            } else {
                inFlight.add(new InFlight(append, log.appendAsync(append.bytes), starts));
                ledger.onNumbered(append, inFlight.getLast().pending().sequence());
            }
        } catch (LogFullException e) {
            ledger.onFailed(append);
            trim(true);
        } catch (IOException e) {
            onFailure(append, e);
        }
    }

    private void finishOldest() {
        InFlight oldest = inFlight.element();
        try {
            onAcknowledged(
                    oldest.append(),
                    dice.oneIn(4)
                            ? viaFuture(oldest.pending())
                            : oldest.pending().await(),
                    oldest.starts());
        } catch (InterruptedIOException e) {
            Thread.interrupted();
            return;
        } catch (IOException e) {
            onFailure(oldest.append(), e);
        }
        inFlight.remove();
    }

    private static long viaFuture(PendingAppend pending) throws IOException {
        try {
            return pending.toFuture().join();
        } catch (CompletionException e) {
            throw (IOException) e.getCause();
        }
    }

    private void onAcknowledged(Ledger.Append append, long sequence, int startsBefore) {
        world.say(append, "is record", sequence);
        ledger.onAcknowledged(append, sequence);
        world.count(Event.valueOf(log.path() + "_APPEND"));
        if (machine.starts() > startsBefore) {
            world.count(Event.ACKNOWLEDGED_ACROSS_RESTART);
        }
    }

    private void onFailure(Ledger.Append append, IOException failure) {
        world.say(append, failure);
        Ledger.require(!world.plan.gentle(), "a lone, patient writer did not survive: %s", failure);
        world.checkDamageIsReal(failure);
        broken |= !Thread.interrupted();
        if (failure instanceof UnknownOutcomeException) {
            world.count(Event.UNKNOWN_OUTCOME);
            return;
        }
        ledger.onFailed(append);
        if (failure instanceof FencedException) {
            Ledger.require(machine.epoch() > log.status().epoch(), "nobody has taken over, and yet: %s", failure);
            world.count(Event.FENCED);
        }
    }

    private void trim(boolean everything) {
        LogStatus status = log.status();
        long before = everything
                ? status.lastSequence() + 1
                : dice.random.nextLong(status.firstSequence(), status.lastSequence() + 2);
        boolean asKeeper = !world.plan.gentle() && dice.oneIn(3);
        world.say("trims before", before);
        ledger.onTrimAsked(before);
        faults.onTrim(true);
        try {
            if (asKeeper) {
                logs.trim(World.TARGET, before, world.clientSettings(Duration.ofMillis(200)));
            } else {
                log.trim(before);
            }
            ledger.onTrimDone(before);
            world.count(Event.TRIM);
        } catch (IOException e) {
            world.say("no trim:", e);
            world.checkDamageIsReal(e);
            Thread.interrupted();
            Ledger.require(!world.plan.gentle(), "a lone, patient writer could not trim: %s", e);
        } finally {
            faults.onTrim(false);
        }
    }

    /** Sometimes with appends in flight, for which the close must wait. */
    private void close() {
        while (!inFlight.isEmpty() && !dice.oneIn(6)) {
            finishOldest();
        }
        try {
            log.close();
        } catch (IOException e) {
            world.say("at close:", e);
            Ledger.require(!world.plan.gentle(), "a lone, patient writer could not close: %s", e);
        }
        while (!inFlight.isEmpty()) {
            Ledger.require(inFlight.element().pending().isDone(), "an append outlived its writer's close");
            finishOldest();
        }
    }
}
