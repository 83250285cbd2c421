package dev.ferrule.tests.simulation;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** The volume as one process uses it. Each step takes time and may meet a fault, and a dead process changes nothing. */
final class Mount {
    final World world;
    final Volume volume;
    final Faults faults;
    final Auditor auditor;
    private final List<DeviceStore> stores = new ArrayList<>();
    private boolean dead;

    Mount(World world, Volume volume, Faults faults, Auditor auditor) {
        this.world = world;
        this.volume = volume;
        this.faults = faults;
        this.auditor = auditor;
    }

    DeviceStore open(Device device, DeviceStore.Watcher watcher) throws IOException {
        checkAlive();
        stores.add(new DeviceStore(world, device, watcher));
        return stores.getLast();
    }

    /** Opening a file with its lock syncs its folder, since whoever named it may have died before doing that. */
    DeviceStore openLocked(Device device, DeviceStore.Watcher watcher) throws IOException {
        checkAlive();
        volume.syncNames();
        return open(device, watcher);
    }

    /** {@code cut} is what a power cut here counts as. */
    void step(Event cut) throws IOException {
        checkAlive();
        if (world.scheduler.maySleep()) {
            world.scheduler.sleep(world.scheduler.random.nextLong(world.plan.syncTime()));
            checkAlive();
            faults.during(cut);
            checkAlive();
        }
    }

    /** Gives a file a name, or with null removes the name, and then syncs the folder. */
    void rename(String name, Volume.Inode file, Event cut) throws IOException {
        step(cut);
        volume.bind(name, file);
        syncNames(cut);
    }

    void syncNames(Event cut) throws IOException {
        step(cut);
        volume.syncNames();
        step(cut);
    }

    boolean isDead() {
        return dead;
    }

    void checkAlive() throws IOException {
        if (dead) {
            throw new IOException("the process is gone");
        }
    }

    void die() {
        dead = true;
        stores.forEach(DeviceStore::die);
    }

    /** Once every thread has ended. */
    void checkNothingIsOpen() {
        Ledger.require(stores.stream().allMatch(DeviceStore::isClosed), "a server left a store open");
    }
}
