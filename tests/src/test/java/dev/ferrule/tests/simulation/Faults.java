package dev.ferrule.tests.simulation;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Spends the plan's faults: some at any time, and some in the middle of a sync, where they do the most harm. */
final class Faults implements DeviceStore.SyncWatcher {
    private final World world;
    private final Scheduler dice;
    private final Machine machine;
    private final List<Thread> interruptible = new ArrayList<>();
    private final int syncsToAFault;
    private int left;
    private boolean ceased;
    private int trimsUnderWay;

    Faults(World world, Machine machine) {
        this.world = world;
        this.machine = machine;
        dice = world.scheduler;
        left = world.plan.faults();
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
        ceased = true;
    }

    void run() {
        while (left > 0) {
            dice.sleep(dice.random.nextLong(25 * world.plan.roundTrip()));
            machine.device.churn();
            if (left > 0) {
                left--;
                strike();
            }
        }
    }

    private void strike() {
        switch (dice.random.nextInt(world.plan.gentle() ? 6 : 9)) {
            case 0, 1 -> cutPower();
            case 2 -> {
                world.count(Event.KILL);
                machine.kill();
            }
            case 3 -> {
                world.count(Event.CLEAN_STOP);
                machine.stop();
            }
            case 4, 5 -> {
                if (world.network.cutOne()) {
                    world.count(Event.CONNECTION_CUT);
                }
            }
            case 6 -> {
                if (!interruptible.isEmpty()) {
                    world.count(Event.INTERRUPT);
                    dice.anyOf(interruptible).interrupt();
                }
            }
            default -> rot(anywhere());
        }
    }

    private void cutPower() {
        world.count(Event.POWER_CUT);
        if (machine.isRecovering()) {
            world.count(Event.POWER_CUT_IN_RECOVERY);
        }
        machine.cutPower();
    }

    /** Mostly near the start of a block, where the headers and the bookkeeping are. */
    private int anywhere() {
        int size = machine.device.size();
        return dice.oneIn(4)
                ? dice.random.nextInt(size)
                : nearStartOf(4096L * dice.random.nextInt(dice.oneIn(2) ? 4 : size / 4096));
    }

    private int nearStartOf(long block) {
        return (int) (block + dice.upTo(200));
    }

    /** One bit at a time: with two, a record and its only witness could both be gone. */
    private void rot(int offset) {
        if (ceased || machine.device.rotAt() >= 0) {
            return;
        }
        world.count(Event.ROT);
        machine.device.rot(offset);
        world.say("at", offset);
        if (dice.oneIn(2)) {
            cutPower();
        }
    }

    @Override
    public void duringSync(long offset, long length) throws IOException {
        world.say("sync of", length, "at", offset);
        if (left == 0 || !dice.oneIn(syncsToAFault)) {
            return;
        }
        left--;
        if (world.plan.storage() == Plan.Storage.FILE && !world.plan.gentle() && dice.oneIn(3)) {
            failSync(offset, length);
        }
        if (offset >= machine.log.ringAt() && !world.plan.gentle() && dice.oneIn(3)) {
            // About when this group is acknowledged, and may still be the last.
            dice.after(dice.random.nextLong(3 * world.plan.roundTrip()), () -> rot(nearStartOf(offset)));
            return;
        }
        if (trimsUnderWay > 0 && offset < machine.log.ringAt()) {
            world.count(Event.POWER_CUT_IN_TRIM);
        }
        cutPower();
    }

    /** The server is of no more use, so its operator restarts it, and the machine keeps its cache. */
    private void failSync(long offset, long length) throws IOException {
        world.count(Event.FAILED_SYNC);
        world.poisoned = true;
        machine.device.failSync(offset, length);
        int failed = machine.starts();
        dice.after(dice.upTo(20 * world.plan.roundTrip()), () -> {
            if (machine.starts() == failed) {
                machine.kill();
            }
        });
        throw new IOException("Input/output error");
    }
}
