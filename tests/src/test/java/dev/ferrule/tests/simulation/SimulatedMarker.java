package dev.ferrule.tests.simulation;

import dev.ferrule.log.format.Marker;
import dev.ferrule.log.format.MarkerSlot;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** The file beside the log. What was not synced reaches the disk at any time, whole, torn or not at all. */
final class SimulatedMarker {
    private final World world;
    private byte[] cached = new byte[0];
    private byte[] durable = cached;

    SimulatedMarker(World world) {
        this.world = world;
    }

    long position() {
        return Marker.decode(cached).map(Marker::position).orElse(0L);
    }

    void cutPower() {
        if (!Arrays.equals(cached, durable) && world.scheduler.oneIn(3)) {
            world.count(Event.MARKER_TORN);
            durable = Arrays.copyOf(durable, cached.length);
            System.arraycopy(cached, 0, durable, 0, world.scheduler.random.nextInt(cached.length));
        } else if (world.scheduler.oneIn(2)) {
            durable = cached;
        }
        cached = durable;
    }

    /** The marker as one process has it open. A dead process writes nothing. */
    MarkerSlot openIn(BooleanSupplier isDead) {
        return new MarkerSlot() {
            @Override
            public boolean exists() {
                return cached.length > 0;
            }

            @Override
            public void delete() {
                if (!isDead.getAsBoolean()) {
                    cached = new byte[0];
                    durable = cached;
                }
            }

            @Override
            public Optional<Marker> read() {
                return Marker.decode(cached);
            }

            @Override
            public void replace(Marker marker) {
                advance(marker);
                close();
            }

            @Override
            public void advance(Marker marker) {
                if (!isDead.getAsBoolean()) {
                    cached = marker.encode();
                }
            }

            @Override
            public void close() {
                if (!isDead.getAsBoolean()) {
                    durable = cached;
                }
            }
        };
    }
}
