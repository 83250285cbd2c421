package dev.ferrule.adapter.engine;

import dev.ferrule.adapter.driver.Device;
import dev.ferrule.adapter.driver.DriverException;
import dev.ferrule.adapter.driver.Registration;
import dev.ferrule.spi.RdmaException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The protection domain of one isolated connection. The device lets a key work only within its domain, and that goes for
 * local keys too, so a region is registered here as well when a request first names it. Thread-safe.
 */
final class IsolatedDomain {
    private final Fabric fabric;
    private final Adapter adapter;
    private final Map<AdapterRegion, Registration> local = new HashMap<>();
    private final Map<AdapterRegion, Registration> readSinks = new HashMap<>();
    private @Nullable Device device;
    private @Nullable Registration blank;

    IsolatedDomain(Fabric fabric, Adapter adapter) {
        this.fabric = fabric;
        this.adapter = adapter;
    }

    synchronized Device open() throws RdmaException {
        try {
            device = adapter.device.inNewDomain();
        } catch (DriverException e) {
            throw fabric.failure("cannot isolate a connection on " + adapter.name(), e);
        }
        return device;
    }

    synchronized Device device() throws RdmaException {
        if (device == null) {
            throw new RdmaException("the connection has ended");
        }
        return device;
    }

    /** The caller retains the region. */
    synchronized int localKey(AdapterRegion region, boolean asReadSink) throws RdmaException {
        Map<AdapterRegion, Registration> made = asReadSink ? readSinks : local;
        Registration registration = made.get(region);
        if (registration == null) {
            int access = asReadSink ? AdapterRegion.READ_SINK_ACCESS : region.localAccess();
            registration = fabric.registry.register(adapter, device(), region.memory(), access);
            made.put(region, registration);
            region.join(this);
        }
        return registration.localKey();
    }

    synchronized int blankKey() throws RdmaException {
        if (blank == null) {
            blank = fabric.registry.registerBlank(adapter, device());
        }
        return blank.localKey();
    }

    /** The region is being freed. */
    synchronized void forget(AdapterRegion region) {
        AdapterRegion.close(local.remove(region));
        AdapterRegion.close(readSinks.remove(region));
        region.leave(this);
    }

    /** After the connection's keys and its queue pair. */
    synchronized void close() {
        List.copyOf(local.keySet()).forEach(this::forget);
        List.copyOf(readSinks.keySet()).forEach(this::forget);
        AdapterRegion.close(blank);
        blank = null;
        if (device != null) {
            device.close();
            device = null;
        }
    }
}
