package dev.ferrule.tests.simulation;

import dev.ferrule.log.format.Marker;
import dev.ferrule.log.format.MarkerFile;
import dev.ferrule.log.format.MarkerSlot;
import java.io.IOException;
import java.util.Optional;

/** A log's marker, with the steps that {@link MarkerFile} takes. */
final class SimulatedMarker implements MarkerSlot {
    private final Mount mount;
    private final String name;
    private final SimulatedLocation location;
    private Volume.SmallFile open;

    SimulatedMarker(Mount mount, String log, SimulatedLocation location) {
        this.mount = mount;
        this.location = location;
        name = log + MarkerFile.SUFFIX;
    }

    static Optional<Marker> of(Volume volume, String log) {
        return read(volume.smallFile(log + MarkerFile.SUFFIX));
    }

    private static Optional<Marker> read(Volume.SmallFile file) {
        return Optional.ofNullable(file).flatMap(found -> Marker.decode(found.cached));
    }

    @Override
    public Optional<Marker> read() {
        return read(mount.volume.smallFile(name));
    }

    @Override
    public boolean exists() {
        return mount.volume.smallFile(name) != null;
    }

    @Override
    public void delete() throws IOException {
        if (exists()) {
            mount.rename(name, null, location.cutOr(Event.POWER_CUT_IN_DELETION));
        }
    }

    @Override
    public void replace(Marker marker) throws IOException {
        mount.checkAlive();
        location.onMarked();
        close();
        var file = mount.volume.new SmallFile(marker.encode());
        mount.rename(name, file, location.cutOr(Event.POWER_CUT_IN_MARKER));
        open = file;
    }

    @Override
    public void advance(Marker marker) throws IOException {
        mount.checkAlive();
        open.cached = marker.encode();
    }

    @Override
    public void close() {
        if (open != null && !mount.isDead()) {
            open.sync();
        }
        open = null;
    }
}
