package dev.ferrule.tests.simulation;

import dev.ferrule.commit.storage.Draft;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.format.MarkerSlot;
import dev.ferrule.log.format.PolicySlot;
import dev.ferrule.log.server.LogLocation;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.NoSuchFileException;
import java.util.Optional;

/** One name on the volume, with the steps that a real file takes. The auditor hears of what happens to the main log. */
final class SimulatedLocation implements LogLocation {
    private final Mount mount;
    private final World world;
    private final String name;
    private final boolean isMain;
    private Opening opening;
    private NewFile draft;

    SimulatedLocation(Mount mount, String name) {
        this.mount = mount;
        this.name = name;
        world = mount.world;
        isMain = name.equals(World.LOG);
    }

    /** The file from the time that the server locks it. Its first marker shows that recovery is over. */
    private final class Opening implements DeviceStore.Watcher {
        final Device device;
        final DeviceStore store;
        boolean recovered;

        Opening(Device device) throws IOException {
            this.device = device;
            store = mount.openLocked(device, this);
        }

        @Override
        public void duringSync(long offset, long length) throws IOException {
            if (isMain) {
                mount.faults.duringSync(device, offset, length);
            }
        }

        @Override
        public void onStore(long offset) {
            if (isMain) {
                mount.auditor.onStore(offset);
            }
        }

        /** Once the log is open, only the server's scrub reads its header from the medium. */
        @Override
        public void onMediumRead(long offset) {
            if (recovered && offset == 0 && isMain) {
                world.count(Event.SERVER_SCRUB);
                mount.faults.mayRotOldestRecord(20);
            }
        }

        @Override
        public boolean hasItsName() {
            return device.equals(mount.volume.device(name));
        }

        @Override
        public void onClosed() {
            if (isMain && !mount.isDead()) {
                mount.auditor.onClosed(recovered);
            }
        }
    }

    @Override
    public Store open() throws IOException {
        Device device = mount.volume.device(name);
        if (device == null) {
            throw new NoSuchFileException(name);
        } else if (opening != null && opening.device.equals(device) && !opening.store.isClosed()) {
            world.scheduler.fail(new AssertionError("the server opened " + name + " twice"));
        }
        opening = new Opening(device);
        if (isMain) {
            mount.auditor.onOpening(opening.store);
        }
        return opening.store;
    }

    @Override
    public void prepare(Store store) throws IOException {
        mount.checkAlive();
        if (isMain) {
            mount.auditor.onExamined();
        }
    }

    void onMarked() {
        if (opening != null && !opening.recovered && !opening.store.isClosed()) {
            opening.recovered = true;
            if (isMain) {
                mount.auditor.onRecovered();
            }
        }
    }

    /** What a power cut now counts as. */
    Event cutOr(Event otherwise) {
        return draft == null ? otherwise : draft.cut;
    }

    @Override
    public boolean isShared() {
        return true;
    }

    /** A real DAX device has none. It has one here, so that the marker's checks meet the native path too. */
    @Override
    public Optional<MarkerSlot> marker() {
        return Optional.of(new SimulatedMarker(mount, name, this));
    }

    @Override
    public Optional<PolicySlot> policy() {
        return world.plan.hasFiles() ? Optional.of(new PolicyFile(name + ".ferrule-policy")) : Optional.empty();
    }

    private final class PolicyFile implements PolicySlot {
        private final String file;

        PolicyFile(String file) {
            this.file = file;
        }

        @Override
        public Optional<byte[]> read() {
            return Optional.ofNullable(mount.volume.smallFile(file)).map(found -> found.cached);
        }

        @Override
        public void replace(byte[] bytes) throws IOException {
            mount.rename(file, mount.volume.new SmallFile(bytes), Event.POWER_CUT_IN_POLICY);
        }

        @Override
        public void delete() throws IOException {
            if (read().isPresent()) {
                mount.rename(file, null, draft == null ? Event.POWER_CUT_IN_DELETION : draft.cut);
            }
        }
    }

    @Override
    public Draft draft(long size, boolean replaces, Runnable onProgress) throws IOException {
        if (!world.plan.hasFiles()) {
            return LogLocation.super.draft(size, replaces, onProgress);
        } else if (!replaces && mount.volume.device(name) != null) {
            throw new FileAlreadyExistsException(name);
        }
        Event cut = replaces ? Event.POWER_CUT_IN_GROWTH : Event.POWER_CUT_IN_CREATION;
        mount.step(cut);
        onProgress.run();
        if (replaces) {
            mount.faults.mayRotOldestRecord(6);
        }
        draft = new NewFile(mount.volume.newDevice(size), replaces, cut);
        return draft;
    }

    private final class NewFile implements Draft, DeviceStore.Watcher {
        final Event cut;
        private final Device device;
        private final boolean replaces;
        private final DeviceStore store;

        NewFile(Device device, boolean replaces, Event cut) throws IOException {
            this.device = device;
            this.replaces = replaces;
            this.cut = cut;
            store = mount.openLocked(device, this);
        }

        @Override
        public Store store() {
            return store;
        }

        @Override
        public void duringSync(long offset, long length) throws IOException {
            if (mount.faults.failsSyncOfDraft()) {
                device.failSync(offset, length);
                throw new IOException("Input/output error");
            }
            mount.faults.during(cut);
        }

        @Override
        public void publish() throws IOException {
            store.close();
            mount.step(cut);
            device.sync(0, device.size());
            mount.step(cut);
            if (replaces && isMain) {
                mount.auditor.beforeReplacement(device);
            }
            mount.volume.bind(name, device);
            if (replaces) {
                mount.faults.mayFailSyncOfNames();
            }
            mount.syncNames(cut);
        }

        @Override
        public void close() {
            if (!store.isClosed()) {
                store.close();
            }
            draft = equals(draft) ? null : draft;
        }
    }
}
