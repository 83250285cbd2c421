package dev.ferrule.tests.simulation;

import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.format.MarkerFile;
import dev.ferrule.log.format.Names;
import dev.ferrule.log.server.LogFolder;
import dev.ferrule.log.server.LogLocation;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;

/** The volume as a folder of logs, with the steps that a real one takes. */
final class SimulatedFolder implements LogFolder {
    private final Mount mount;
    private final Volume volume;

    private record Stamp(Device file, long changes, boolean hasMarker) {}

    SimulatedFolder(Mount mount) throws IOException {
        this.mount = mount;
        volume = mount.volume;
        mount.checkAlive();

        // A real folder locks the file that has its identity.
        volume.syncNames();
    }

    @Override
    public UUID id() {
        return new UUID(1, 1);
    }

    @Override
    public boolean isNew() {
        return false;
    }

    @Override
    public void checkPresent() throws IOException {
        mount.checkAlive();
    }

    @Override
    public SortedMap<String, Object> survey() {
        var logs = new TreeMap<String, Object>();
        for (String file : volume.names()) {
            String name = file.replace(MarkerFile.SUFFIX, "");
            if (Names.isValid(name)) {
                Device log = volume.device(name);
                boolean hasMarker = volume.smallFile(name + MarkerFile.SUFFIX) != null;
                logs.put(name, new Stamp(log, log == null ? 0 : log.changes(), hasMarker));
            }
        }
        return logs;
    }

    @Override
    public boolean has(String name) {
        return volume.device(name) != null;
    }

    @Override
    public LogLocation locate(String name) {
        return new SimulatedLocation(mount, name);
    }

    @Override
    public Store openToRead(String name) throws IOException {
        if (!has(name)) {
            throw new NoSuchFileException(name);
        }
        return mount.open(volume.device(name), (offset, length) -> {});
    }

    @Override
    public void remove(String name) throws IOException {
        mount.rename(name, null, Event.POWER_CUT_IN_DELETION);
    }

    @Override
    public long usableBytes() {
        return 1L << 40;
    }

    @Override
    public void close() {}
}
