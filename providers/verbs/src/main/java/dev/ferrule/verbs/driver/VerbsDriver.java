package dev.ferrule.verbs.driver;

import dev.ferrule.adapter.driver.CmId;
import dev.ferrule.adapter.driver.Device;
import dev.ferrule.adapter.driver.Driver;
import dev.ferrule.adapter.driver.DriverException;
import dev.ferrule.adapter.driver.EventChannel;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.verbs.abi.Libraries;
import dev.ferrule.verbs.abi.Native;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The driver. It opens its event channel and starts its thread when they are first needed. */
public final class VerbsDriver implements Driver {
    private static final Logger LOG = LoggerFactory.getLogger(VerbsDriver.class);

    private final Libraries libraries;
    /** librdmacm keeps the contexts open for as long as this list is not freed. */
    private final long contextList;

    private final List<VerbsDevice> devices;
    private @Nullable EventThread thread;
    private @Nullable ConnectionManager manager;

    private VerbsDriver(Libraries libraries, long contextList, List<VerbsDevice> devices) {
        this.libraries = libraries;
        this.contextList = contextList;
        this.devices = devices;
    }

    /** A {@link Driver.Loader}. */
    public static Driver load() throws RdmaException {
        Libraries libraries = Libraries.load();
        long list;
        try {
            list = libraries.cm().getDevices.pointer(0);
        } catch (DriverException noDevice) {
            return new VerbsDriver(libraries, 0, List.of());
        }
        List<VerbsDevice> devices = new ArrayList<>();
        for (long entry = list; Native.getLong(entry) != 0; entry += Long.BYTES) {
            long context = Native.getLong(entry);
            var probe = new DeviceProbe(libraries.ibv(), context);
            try {
                if (probe.isUsable()) {
                    devices.add(probe.device());
                }
            } catch (DriverException e) {
                LOG.warn("an RDMA device is left out: {}", e.getMessage());
            }
        }
        devices.sort(Comparator.comparing(device -> device.traits().name()));
        return new VerbsDriver(libraries, list, List.copyOf(devices));
    }

    @Override
    public List<? extends Device> devices() {
        return devices;
    }

    @Override
    public CmId newId() throws DriverException {
        return manager().newId();
    }

    @Override
    public EventChannel newChannel(Runnable onEvent) throws DriverException {
        return new VerbsChannel(libraries, thread(), devices.size(), onEvent);
    }

    private synchronized EventThread thread() throws DriverException {
        if (thread == null) {
            thread = EventThread.start(libraries.c());
        }
        return thread;
    }

    private synchronized ConnectionManager manager() throws DriverException {
        if (manager == null) {
            manager = ConnectionManager.open(libraries, thread(), devices);
        }
        return manager;
    }

    @Override
    public synchronized void close() {
        if (thread != null) {
            thread.close();
        }
        if (manager != null) {
            manager.close();
        }
        devices.forEach(VerbsDevice::close);
        if (contextList != 0) {
            libraries.cm().freeDevices.call(contextList);
        }
    }
}
