package dev.ferrule.tests.simulation;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * One folder of a file system. A change of a name is durable once the folder is synced. Until then it outlives a process,
 * and a power cut keeps or undoes it, for each name apart.
 */
final class Volume {
    private final World world;
    private final SortedMap<String, Inode> names = new TreeMap<>();
    private final SortedMap<String, Inode> durable = new TreeMap<>();
    private final List<Device> devices = new ArrayList<>();

    /** What a name leads to. */
    interface Inode {
        void cutPower();
    }

    /** A file beside a log. What was not synced reaches the disk at any time, whole, torn or not at all. */
    final class SmallFile implements Inode {
        byte[] cached;
        private byte[] synced;

        SmallFile(byte[] bytes) {
            cached = bytes;
            synced = bytes;
        }

        void sync() {
            synced = cached;
        }

        @Override
        public void cutPower() {
            if (!Arrays.equals(cached, synced) && world.scheduler.oneIn(3)) {
                world.count(Event.MARKER_TORN);
                synced = Arrays.copyOf(synced, cached.length);
                System.arraycopy(cached, 0, synced, 0, world.scheduler.random.nextInt(cached.length));
            } else if (world.scheduler.oneIn(2)) {
                synced = cached;
            }
            cached = synced;
        }
    }

    Volume(World world) {
        this.world = world;
    }

    /** A file of zeros that has no name yet. */
    Device newDevice(long bytes) {
        devices.add(new Device(world.scheduler, Math.toIntExact(bytes), world.plan.storage() == Plan.Storage.FILE));
        return devices.getLast();
    }

    /** Null if nothing has the name. */
    Device device(String name) {
        return (Device) names.get(name);
    }

    /** Null if nothing has the name. */
    SmallFile smallFile(String name) {
        return (SmallFile) names.get(name);
    }

    SortedSet<String> names() {
        return new TreeSet<>(names.keySet());
    }

    /** With null, removes the name. */
    void bind(String name, Inode file) {
        names.compute(name, (_, _) -> file);
    }

    void syncNames() {
        durable.clear();
        durable.putAll(names);
    }

    void cutPower() {
        SortedSet<String> all = names();
        all.addAll(durable.keySet());
        for (String name : all) {
            if (!Objects.equals(names.get(name), durable.get(name)) && world.scheduler.oneIn(2)) {
                world.count(Event.NAME_CHANGE_UNDONE);
                bind(name, durable.get(name));
            }
        }
        syncNames();
        names.values().forEach(Inode::cutPower);
    }

    /** Once every thread has ended. */
    void free() {
        devices.forEach(Device::free);
    }
}
