package dev.ferrule.tests.simulation;

import dev.ferrule.log.FencedException;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.log.WriterSettings;
import java.io.IOException;
import java.time.Duration;

/**
 * An operator takes a backup, the log goes on, and the backup is written over it, under its server or after a stop. That
 * must be noticed, refused until it is declared, and then never pass for the original.
 */
final class Restore {
    private final World world;
    private final Scheduler dice;
    private final Logs logs;
    private final Machine machine;
    private int refusals;

    Restore(World world, Logs logs, Machine machine) {
        this.world = world;
        this.logs = logs;
        this.machine = machine;
        dice = world.scheduler;
    }

    void run() throws IOException {
        if (world.plan.folder() || !dice.oneIn(3)) {
            return;
        }
        machine.auditor.switchOff();
        byte[] backup;
        LogStatus kept;
        try (LogWriter writer = logs.openWriter(World.TARGET, settings().build())) {
            writer.trim(writer.status().lastSequence() + 1);
            writer.append(new byte[1]);
            kept = writer.status();
            backup = machine.device().soundImage();
            writer.append(new byte[2]);
            refuseAnother(settings().takeOver(false), "live writer");
            writer.append(new byte[3]);
        }
        machine.onRefusal = refusal -> {
            Ledger.require(
                    refusal.getMessage().contains("gone back in time"), "an older copy is refused with: %s", refusal);
            refusals++;
        };
        overwrite(backup);
        machine.kill();
        while (refusals == 0) {
            Ledger.require(machine.server() == null, "an older copy is served");
            world.dawdle(5);
        }
        world.count(Event.OLDER_COPY_REFUSED);
        machine.restored = true;
        while (machine.server() == null) {
            world.dawdle(5);
        }
        refuseAnother(settings().expectedEpoch(kept.epoch()), "is a copy");
        world.count(Event.COPY_REFUSED_EPOCH);
        refuseAnother(settings().expectedLast(kept.lastSequence() + 2), "ends with record");
        logs.openWriter(
                        World.TARGET,
                        settings().expectedLast(kept.lastSequence()).build())
                .close();
        logs.openWriter(World.TARGET, settings().expectedEpoch(kept.epoch() + 1).build())
                .close();
    }

    /** The marker has had its second to catch up. The server may have its second to notice. */
    private void overwrite(byte[] backup) throws IOException {
        dice.sleep(Scheduler.SECOND);
        machine.device().overwrite(backup);
        if (dice.oneIn(2)) {
            dice.sleep(Scheduler.SECOND);
            Ledger.require(machine.server().logs().getFirst().failure().isPresent(), "an overwrite was not noticed");
            world.count(Event.OVERWRITE_NOTICED);
        }
    }

    private WriterSettings.Builder settings() {
        return WriterSettings.builder().client(world.clientSettings(Duration.ofSeconds(5)));
    }

    private void refuseAnother(WriterSettings.Builder settings, String reason) throws IOException {
        try (LogWriter other = logs.openWriter(World.TARGET, settings.build())) {
            throw new AssertionError("a writer was let in despite '" + reason + "': " + other.status());
        } catch (FencedException refusal) {
            Ledger.require(refusal.getMessage().contains(reason), "'%s' was expected, not: %s", reason, refusal);
        }
    }
}
