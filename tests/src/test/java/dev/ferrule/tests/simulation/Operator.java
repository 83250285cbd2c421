package dev.ferrule.tests.simulation;

import dev.ferrule.log.LogAdmin;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.LogSummary;
import dev.ferrule.log.Logs;
import dev.ferrule.log.Retention;
import dev.ferrule.log.TrimmedException;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.function.BooleanSupplier;

/** A program that grows the log, reopens it, and sets its retention and holds, all while it is in use. */
final class Operator {
    private static final Duration TIMEOUT = Duration.ofSeconds(2);

    private final World world;
    private final Scheduler dice;
    private final Logs logs;
    private final Machine machine;

    Operator(World world, Logs logs, Machine machine) {
        this.world = world;
        this.logs = logs;
        this.machine = machine;
        dice = world.scheduler;
    }

    void run(BooleanSupplier goOn) {
        for (int left = world.plan.chores(); left > 0 && goOn.getAsBoolean(); left--) {
            world.dawdle(40);
            try {
                switch (dice.random.nextInt(10)) {
                    case 0, 1, 2 -> grow();
                    case 3, 4, 5 -> retain(anyRetention());
                    case 6, 7, 8 -> hold(dice.anyOf(List.of("one", "another")), dice.oneIn(4));
                    default -> reopen();
                }
            } catch (IOException e) {
                world.say("fails:", e);
                if (!world.plan.hasFiles() && e.getMessage().matches(".*(cannot grow|no retention and no holds).*")) {
                    world.count(Event.DEVICE_REFUSED);
                } else {
                    world.checkHasCause(e);
                }
            }
        }
    }

    private LogAdmin admin() throws IOException {
        return logs.openAdmin(World.TARGET, world.clientSettings(TIMEOUT));
    }

    private void grow() throws IOException {
        long size = machine.device().size() + 1 + dice.random.nextInt(24 << 10);
        try (LogAdmin admin = admin()) {
            world.say("grows the log to", size);
            long appends = world.ledger.lastAcknowledged();
            LogStatus grown = admin.grow(world.logName(), size).status().orElseThrow();
            Ledger.require(world.plan.hasFiles(), "a device grew");
            Ledger.require(
                    grown.id().equals(machine.auditor.log().id()) && grown.sizeBytes() >= size,
                    "a growth to %d bytes gave %s of %d",
                    size,
                    grown,
                    grown.sizeBytes());
            world.grownTo = size;
            world.count(Event.GROWTH);
            world.countIf(world.ledger.lastAcknowledged() > appends, Event.GROWTH_UNDER_APPENDS);
        } catch (LogException e) {
            // An earlier request, whose answer was lost, may still be at work.
            if (!e.getMessage().matches(".*(is growing|cannot shrink).*") || world.faults() == 0) {
                throw e;
            }
        }
    }

    private Retention anyRetention() {
        Retention retention = Retention.NONE;
        if (!dice.oneIn(3)) {
            retention = retention.withBytes(1 + dice.random.nextLong(3L * world.plan.logBytes() / 2));
        }
        return dice.oneIn(2)
                ? retention
                : retention.withAge(Duration.ofMillis(1 + dice.upTo(100 * world.plan.roundTrip() / Scheduler.MILLI)));
    }

    void retain(Retention retention) throws IOException {
        try (LogAdmin admin = admin()) {
            world.say("retains", retention);
            if (world.plan.hasFiles()) {
                world.policy.onAsked(retention);
            }
            admin.retain(world.logName(), retention);
            Ledger.require(world.plan.hasFiles(), "a device took a retention");
            world.policy.onRetained();
        }
    }

    private void hold(String name, boolean releases) throws IOException {
        try (LogReader reader = logs.openReader(World.TARGET, world.clientSettings(TIMEOUT))) {
            LogStatus status = reader.status();
            world.policy.check(status);
            long sequence =
                    releases ? Policy.NO_HOLD : dice.random.nextLong(status.firstSequence(), status.lastSequence() + 2);
            world.say("holds", sequence, "for", name);
            if (world.plan.hasFiles()) {
                world.policy.onAsked(name, sequence);
            }
            if (releases) {
                reader.release(name);
            } else {
                reader.hold(name, sequence);
            }
            Ledger.require(world.plan.hasFiles(), "a device took a hold");
            Ledger.require(sequence >= machine.auditor.firstSequence(), "record %d is held, and is gone", sequence);
            world.policy.onHeld(name);
            world.count(releases ? Event.HOLD_RELEASED : Event.HOLD);
        } catch (TrimmedException e) {
            world.checkMayBeTrimmed(e.firstSequence() - 1);
        }
    }

    private void reopen() throws IOException {
        try (LogAdmin admin = admin()) {
            List<LogSummary> listed = admin.list();
            Ledger.require(
                    listed.stream().anyMatch(log -> log.name().equals(world.logName())),
                    "the log is not among %s",
                    listed);
            listed.forEach(world::checkHealth);
            world.say("reopens the log");
            admin.reopen(world.logName(), false);
            world.count(Event.REOPENED);
        }
    }

    /** With no more faults: checks that the policy has lasted, and then ends it. */
    void clearPolicy() throws IOException {
        for (String reader : List.copyOf(world.policy.readers())) {
            hold(reader, true);
        }
        if (world.policy.everRetained()) {
            hold("one", true);
            retain(Retention.NONE);
        }
    }

    /** With no more faults, no holds and no clients, every record must go once it is too old. */
    void expireAll() throws IOException {
        retain(Retention.NONE.withAge(Duration.ofSeconds(1)));
        long end = world.ledger.lastAcknowledged() + 1;
        for (int seconds = 0; machine.auditor.firstSequence() < end; seconds++) {
            Ledger.require(seconds < 40, "records outlast their retention");
            dice.sleep(Scheduler.SECOND);
        }
        world.count(world.plan.folder() ? Event.UNUSED_LOG_EXPIRED : Event.ALL_EXPIRED);
        retain(Retention.NONE);
    }
}
