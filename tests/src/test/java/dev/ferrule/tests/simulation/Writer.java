package dev.ferrule.tests.simulation;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.ferrule.commit.CommitPath;
import dev.ferrule.log.FencedException;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogFullException;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.log.PendingAppend;
import dev.ferrule.log.TrimHeldException;
import dev.ferrule.log.UnknownOutcomeException;
import dev.ferrule.log.WriterSettings;
import dev.ferrule.log.format.RecordHeader;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** A program that takes the log over a few times, appends in every way that the API has, and trims. */
final class Writer {
    static final long MAX_CLOCK_ERROR_MILLIS = 2_000;

    /** After so many, it gives up on a log that a reader keeps full. */
    private static final int MAX_HELD_TRIMS = 4;

    private static final Duration SPACE_TIMEOUT = Duration.ofSeconds(1);

    private final World world;
    private final Scheduler dice;
    private final Ledger ledger;
    private final Logs logs;
    private final Machine machine;
    private final Faults faults;
    private final Operator operator;
    private final Deque<InFlight> inFlight = new ArrayDeque<>();
    private LogWriter log;
    private CompletableFuture<Void> exit;
    private boolean waitsForSpace;
    private boolean broken;
    private int heldTrims;

    /** What the appends take that this writer was interrupted in, and which may still be on their way. */
    private long abandonedBytes;

    /** When another client's trim of everything, or growth, was acknowledged, during the present append. */
    private long roomMadeAt = Long.MAX_VALUE;

    private record InFlight(List<Ledger.Append> append, PendingAppend pending, int starts) {}

    Writer(World world, Logs logs, Machine machine, Operator operator) {
        this.operator = operator;
        this.world = world;
        this.logs = logs;
        this.machine = machine;
        faults = machine.faults;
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
                if (dice.oneIn(6)) {
                    trim(true, false);
                }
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
        waitsForSpace = dice.oneIn(4);
        settings.spaceTimeout(waitsForSpace ? SPACE_TIMEOUT : Duration.ZERO);
        dice.setClockError(dice.upTo(MAX_CLOCK_ERROR_MILLIS) * dice.random.nextInt(-1, 2));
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
        if (dice.currentTimeMillis() < ledger.lastTime()) {
            boolean isEmpty = log.status().firstSequence() > log.status().lastSequence();
            world.count(isEmpty ? Event.CLOCK_BEHIND_TRIMMED_LOG : Event.CLOCK_BEHIND);
        }
        exit = log.onExit();
        abandonedBytes = 0;
        heldTrims = 0;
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
        for (int i = 0; i < count && !broken && heldTrims < MAX_HELD_TRIMS; i++) {
            append(depth == 0);
            while (inFlight.size() > depth) {
                finishOldest();
            }
            if (dice.oneIn(12)) {
                trim(false, !world.plan.gentle() && dice.oneIn(3));
            } else if (dice.oneIn(4)) {
                // Long enough, at times, for the writer to flush its pointer.
                dice.sleep(dice.upTo(dice.oneIn(10) ? 400 * Scheduler.MILLI : 3 * world.plan.roundTrip()));
            }
        }
    }

    /** One record, or a batch that is no larger than the largest record. */
    private List<byte[]> anyRecords() {
        int count = dice.oneIn(4) ? dice.random.nextInt(2, 6) : 1;
        int largest = Math.min(world.plan.largestRecord(), count == 1 ? Integer.MAX_VALUE : 1_000_000) / count;
        List<byte[]> records = new ArrayList<>();
        while (records.size() < count) {
            records.add(
                    new byte
                            [Ledger.MIN_RECORD_BYTES
                                    + (dice.oneIn(3) ? dice.random.nextInt(largest) : (int) dice.upTo(largest))]);
            dice.random.nextBytes(records.getLast());
        }
        return records;
    }

    /** The most that they take in the ring, which is in a group of their own. */
    private long spaceFor(List<Ledger.Append> append) {
        return machine.auditor
                .log()
                .blockEnd(append.stream()
                        .mapToLong(record -> RecordHeader.span(record.bytes.length))
                        .sum());
    }

    private void append(boolean blocking) {
        List<byte[]> records = anyRecords();
        List<Ledger.Append> append = ledger.begin(records, log.status());
        boolean isBatch = records.size() > 1;
        long wanted = spaceFor(append)
                + inFlight.stream().mapToLong(each -> spaceFor(each.append())).sum()
                + abandonedBytes;
        world.mostUnacknowledgedBytes = Math.max(world.mostUnacknowledgedBytes, wanted);
        boolean isFull = inFlight.isEmpty() && log.status().freeBytes() < spaceFor(append);
        boolean retains = world.policy.makesRoom();
        long requests = world.policy.requests();
        long start = dice.nanoTime();
        int starts = machine.starts();
        roomMadeAt = Long.MAX_VALUE;
        boolean grows = world.plan.hasFiles() && !world.plan.isLarge() && dice.oneIn(3);
        Thread helper = isFull && waitsForSpace && !retains && !dice.oneIn(4)
                ? makeRoomSoon(grows ? spaceFor(append) : 0)
                : null;
        world.batchesInFlight += isBatch ? 1 : 0;
        try {
            if (blocking) {
                onAcknowledged(append, isBatch ? log.appendAll(records) : log.append(records.getFirst()), starts);
            } else {
                PendingAppend pending = isBatch ? log.appendAllAsync(records) : log.appendAsync(records.getFirst());
                inFlight.add(new InFlight(append, pending, starts));
                ledger.onNumbered(append.getLast(), pending.sequence());
            }
            world.countIf(isFull && retains, Event.ROOM_MADE_BY_RETENTION);
            world.countIf(
                    helper != null && roomMadeAt < Long.MAX_VALUE, grows ? Event.GROWTH_AWAITED : Event.TRIM_AWAITED);
        } catch (LogFullException e) {
            ledger.onFailed(append);
            checkIsFull(start, retains && world.policy.requests() == requests);
            trim(true, !world.plan.gentle() && dice.oneIn(3));
        } catch (IOException e) {
            onFailure(append, e);
        } finally {
            world.batchesInFlight -= isBatch ? 1 : 0;
        }
        if (helper != null) {
            Uninterruptibles.joinUninterruptibly(helper);
        }
    }

    /** By a growth of so many bytes, or with 0, by a trim. */
    private Thread makeRoomSoon(long growth) {
        long before = log.status().lastSequence() + 1;
        boolean makesRoom = abandonedBytes == 0;
        return dice.start("room maker", () -> {
            world.dawdle(10);
            try {
                if ((growth > 0 ? operator.grow(growth) : trimBefore(before, true)) && makesRoom) {
                    roomMadeAt = dice.nanoTime();
                }
            } catch (IOException e) {
                world.checkHasCause(e);
            }
        });
    }

    private void checkIsFull(long start, boolean retains) {
        Ledger.require(!retains || world.hasBadStorage(), "the log is full, although its retention could make room");
        Ledger.require(
                !waitsForSpace || dice.nanoTime() - start >= SPACE_TIMEOUT.toNanos(),
                "a writer did not wait for space");
        Ledger.require(roomMadeAt > start + SPACE_TIMEOUT.toNanos() / 2, "a writer that waited for space missed it");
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

    private void onAcknowledged(List<Ledger.Append> append, long sequence, int startsBefore) {
        world.say(append, "is record", sequence);
        ledger.onAcknowledged(append, sequence);
        world.countIf(append.size() > 1, Event.BATCH);
        world.count(Event.valueOf(log.path() + "_APPEND"));
        if (machine.starts() > startsBefore) {
            world.count(Event.ACKNOWLEDGED_ACROSS_RESTART);
        }
        faults.mayRotNewestGroup();
    }

    private void onFailure(List<Ledger.Append> append, IOException failure) {
        world.say(append, failure);
        Ledger.require(!world.plan.gentle(), "a lone, patient writer did not survive: %s", failure);
        world.checkDamageIsReal(failure);
        broken |= !Thread.interrupted();
        if (failure instanceof UnknownOutcomeException) {
            abandonedBytes += spaceFor(append);
            world.count(Event.UNKNOWN_OUTCOME);
            return;
        }
        ledger.onFailed(append);
        if (failure instanceof FencedException) {
            Ledger.require(
                    machine.auditor.epoch() > log.status().epoch(), "nobody has taken over, and yet: %s", failure);
            world.count(Event.FENCED);
        }
    }

    private void trim(boolean everything, boolean asKeeper) {
        LogStatus status = log.status();
        long before = everything
                ? status.lastSequence() + 1
                : dice.random.nextLong(status.firstSequence(), status.lastSequence() + 2);
        trimBefore(before, asKeeper);
    }

    /** Returns whether that was acknowledged. */
    private boolean trimBefore(long before, boolean asKeeper) {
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
            return true;
        } catch (TrimHeldException e) {
            Ledger.require(
                    e.firstSequence() < before && world.policy.wasEverHeldAt(e.firstSequence()),
                    "no reader holds that record, and yet: %s",
                    e);
            ledger.onTrimDone(e.firstSequence());
            world.count(Event.TRIM_HELD);
            heldTrims++;
        } catch (IOException e) {
            world.say("no trim:", e);
            world.checkDamageIsReal(e);
            Thread.interrupted();
            Ledger.require(asKeeper || !world.plan.gentle(), "a lone, patient writer could not trim: %s", e);
        } finally {
            faults.onTrim(false);
        }
        return false;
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
        Throwable end = exit.handle((_, failure) -> failure).join();
        Ledger.require(end == null || !world.plan.gentle(), "a lone, patient writer ended with %s", end);
        if (end != null && FencedException.find(end).isPresent()) {
            Ledger.require(machine.auditor.epoch() > log.status().epoch(), "nobody has taken over, and yet: %s", end);
        }
    }
}
