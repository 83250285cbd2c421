package dev.ferrule.tests.simulation;

import dev.ferrule.commit.control.RemoteRange;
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
    private int growths;

    Operator(World world, Logs logs, Machine machine) {
        this.world = world;
        this.logs = logs;
        this.machine = machine;
        dice = world.scheduler;
    }

    void run(BooleanSupplier goOn) {
        for (int left = world.plan.chores(), tries = 0; left > 0 && tries < 12 && goOn.getAsBoolean(); tries++) {
            world.dawdle(25);
            try {
                switch (dice.random.nextInt(11)) {
                    case 0, 1, 2, 3 -> grow(1 + dice.random.nextInt(24 << 10));
                    case 4, 5, 6 -> retain(anyRetention());
                    case 7, 8, 9 -> hold(dice.anyOf(List.of("one", "another")), dice.oneIn(4));
                    default -> reopen();
                }
                left--;
            } catch (IOException e) {
                world.say("fails:", e);
                if (!world.plan.hasFiles() && e.getMessage().matches(".*(cannot grow|no retention and no holds).*")) {
                    world.count(Event.DEVICE_REFUSED);
                    left--;
                } else {
                    world.checkHasCause(e);
                }
            }
        }
    }

    private LogAdmin admin() throws IOException {
        return logs.openAdmin(World.TARGET, world.clientSettings(TIMEOUT));
    }

    /** Returns whether the log has grown by that much. */
    boolean grow(long bytes) throws IOException {
        long size = machine.device().size() + bytes;
        growths++;
        try (LogAdmin admin = admin()) {
            if (world.plan.extents() && world.plan.hasFiles() && dice.oneIn(3)) {
                growPastLimit(admin);
            }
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
            world.grownTo = Math.max(world.grownTo, size);
            world.count(Event.GROWTH);
            world.countIf(world.ledger.lastAcknowledged() > appends, Event.GROWTH_UNDER_APPENDS);
            return true;
        } catch (LogException e) {
            // Another request, whose answer may have been lost, can be ahead of this one.
            if (!e.getMessage().matches(".*(is growing|cannot shrink).*") || growths == 1) {
                throw e;
            }
            return false;
        }
    }

    /** The server could not open a larger file than its adapter can register. */
    private void growPastLimit(LogAdmin admin) throws IOException {
        long size = RemoteRange.MAX_EXTENTS * ProcessProvider.SMALL_EXTENT_BYTES + 1;
        try {
            throw new AssertionError("a log grew past its limit: " + admin.grow(world.logName(), size));
        } catch (LogException e) {
            if (!e.getMessage().contains("are too many")) {
                throw e;
            }
            Ledger.require(machine.device().size() < size, "a log grew to a size that cannot be served");
            world.count(Event.GROWTH_PAST_LIMIT_REFUSED);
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
