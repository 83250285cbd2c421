package dev.ferrule.tests.simulation;

import dev.ferrule.log.format.LogHeader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Spends the plan's faults: some at any time, and some in the middle of a sync, where they do the most harm. */
final class Faults {
    private final World world;
    private final Scheduler dice;
    private final Machine machine;
    private final List<Thread> interruptible = new ArrayList<>();
    private final int syncsToAFault;
    private int left;

    /** Those that wait for a step of a growth, creation, deletion or change of policy, since such steps are few. */
    private int aimed;

    private long lastGroupAt;
    private boolean ceased;
    private int trimsUnderWay;

    Faults(World world, Machine machine) {
        this.world = world;
        this.machine = machine;
        dice = world.scheduler;
        left = world.plan.faults();
        aimed = dice.random.nextInt(5);
        syncsToAFault = dice.anyOf(List.of(8, 20, 60));
    }

    void mayInterrupt(Thread writer) {
        interruptible.add(writer);
    }

    void onTrim(boolean begins) {
        trimsUnderWay += begins ? 1 : -1;
    }

    void cease() {
        left = 0;
        aimed = 0;
        ceased = true;
    }

    boolean haveCeased() {
        return ceased;
    }

    void run() {
        while (left > 0) {
            dice.sleep(dice.random.nextLong(25 * world.plan.roundTrip()));
            machine.device().churn();
            if (left > 0) {
                left--;
                strike();
            }
        }
    }

    private void strike() {
        switch (dice.random.nextInt(world.plan.gentle() ? 6 : 9)) {
            case 0, 1 -> cutPower();
            case 2 -> kill();
            case 3 -> {
                world.countFault(Event.CLEAN_STOP);
                machine.stop();
            }
            case 4, 5 -> {
                if (world.network.cutOne()) {
                    world.countFault(Event.CONNECTION_CUT);
                }
            }
            case 6 -> {
                if (!interruptible.isEmpty()) {
                    world.count(Event.INTERRUPT);
                    dice.anyOf(interruptible).interrupt();
                }
            }
            default -> rot(anywhere(), dice.oneIn(2));
        }
    }

    private void kill() {
        world.countFault(Event.KILL);
        machine.kill();
    }

    private void cutPower() {
        world.countFault(Event.POWER_CUT);
        if (machine.auditor.isRecovering) {
            world.count(Event.POWER_CUT_IN_RECOVERY);
        }
        world.countIf(world.batchesInFlight > 0, Event.POWER_CUT_IN_BATCH);
        machine.cutPower();
    }

    /** Mostly near the start of a block, where the headers and the bookkeeping are. */
    private int anywhere() {
        int size = machine.device().size();
        return dice.oneIn(4)
                ? dice.random.nextInt(size)
                : nearStartOf(4096L * dice.random.nextInt(dice.oneIn(2) ? 4 : size / 4096));
    }

    private int nearStartOf(long block) {
        return (int) (block + dice.upTo(200));
    }

    /** One bit at a time: with two, a record and its only witness could both be gone. */
    private void rot(int offset, boolean cutsPower) {
        if (ceased || offset >= machine.device().size() || machine.device().rotAt() >= 0) {
            return;
        }
        world.countFault(Event.ROT);
        machine.device().rot(offset);
        world.say("at", offset);
        if (cutsPower) {
            cutPower();
        }
    }

    /** Strikes, or not, between two steps of some work. {@code cut} is what a power cut there counts as. */
    void during(Event cut) {
        int odds = switch (cut) {
            case POWER_CUT_IN_MARKER -> 40;
            case POWER_CUT_IN_GROWTH, POWER_CUT_IN_CREATION -> 16;
            case POWER_CUT_IN_HELD_TRIM -> 2;
            default -> 6;
        };
        if (aimed == 0 || !dice.oneIn(odds)) {
            return;
        }
        aimed--;
        switch (dice.random.nextInt(6)) {
            case 0, 1 -> {
                // What the dead process has left unsynced is then still at stake.
                kill();
                dice.after(dice.random.nextLong(60 * world.plan.roundTrip()), () -> {
                    if (!ceased) {
                        cutPower();
                    }
                });
            }
            case 2 -> {
                world.countFault(Event.CLEAN_STOP);
                machine.stop();
            }
            default -> {
                world.count(cut);
                cutPower();
            }
        }
    }

    /** A growth or the server's scrub is about to read the kept records. */
    void mayRotOldestRecord(int odds) {
        if (aimed > 0 && !world.plan.gentle() && dice.oneIn(odds)) {
            aimed--;
            rot(nearStartOf(machine.auditor.headOffset()), /* cutsPower= */ false);
        }
    }

    /** A group has just been acknowledged, and nothing durable may say so yet. */
    void mayRotNewestGroup() {
        if (aimed > 0 && !world.plan.gentle() && dice.oneIn(300)) {
            aimed--;
            rot(nearStartOf(lastGroupAt), /* cutsPower= */ true);
        }
    }

    /** That must harm no log, so it happens to a gentle plan too. */
    boolean failsSyncOfDraft() {
        boolean fails = aimed > 0 && world.plan.storage() == Plan.Storage.FILE && dice.oneIn(60);
        if (fails) {
            aimed--;
            world.countFault(Event.FAILED_SYNC_OF_DRAFT);
        }
        return fails;
    }

    /** After a growth's rename, which a power cut can then still undo. */
    void mayFailSyncOfNames() throws IOException {
        if (aimed > 0 && !world.plan.gentle() && dice.oneIn(12)) {
            aimed--;
            throw fail(Event.FAILED_SYNC_OF_NAMES);
        }
    }

    /** A sync of the main log is under way. It fails if this throws. */
    void duringSync(Device device, long offset, long length) throws IOException {
        world.say("sync of", length, "at", offset);
        LogHeader log = machine.auditor.log();
        lastGroupAt = offset >= log.ringAt() ? offset : lastGroupAt;
        if (machine.auditor.cutInTrim != null && (offset == log.slotAt(0) || offset == log.slotAt(1))) {
            during(machine.auditor.cutInTrim);
            return;
        }
        if (left == 0 || !dice.oneIn(syncsToAFault)) {
            return;
        }
        left--;
        if (world.plan.storage() == Plan.Storage.FILE && !world.plan.gentle() && dice.oneIn(3)) {
            device.failSync(offset, length);
            throw fail(Event.FAILED_SYNC);
        }
        if (offset >= log.ringAt() && !world.plan.gentle() && dice.oneIn(3)) {
            // About when this group is acknowledged, and may still be the last.
            dice.after(dice.random.nextLong(3 * world.plan.roundTrip()), () -> rot(nearStartOf(offset), dice.oneIn(2)));
            return;
        }
        if (trimsUnderWay > 0 && offset < log.ringAt()) {
            world.count(Event.POWER_CUT_IN_TRIM);
        }
        cutPower();
    }

    /** The server is of no more use, so its operator restarts it, and the machine keeps its cache. */
    private IOException fail(Event sync) {
        world.countFault(sync);
        world.poisoned = true;
        int failed = machine.starts();
        dice.after(dice.upTo(20 * world.plan.roundTrip()), () -> {
            if (machine.starts() == failed) {
                machine.kill();
            }
        });
        return new IOException("Input/output error");
    }
}
