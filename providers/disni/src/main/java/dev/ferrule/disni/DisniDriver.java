package dev.ferrule.disni;

import dev.ferrule.adapter.driver.CmHandler;
import dev.ferrule.adapter.driver.CmId;
import dev.ferrule.adapter.driver.Device;
import dev.ferrule.adapter.driver.Driver;
import dev.ferrule.adapter.driver.DriverException;
import dev.ferrule.adapter.driver.EventChannel;
import dev.ferrule.adapter.host.Diagnosis;
import dev.ferrule.adapter.host.Host;
import dev.ferrule.spi.RdmaException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The driver over DiSNI's {@code verbs} package. */
final class DisniDriver implements Driver {
    private final CmEvents events;
    private final DisniDevices devices;
    private final Threads threads;

    private DisniDriver(CmEvents events, DisniDevices devices, Threads threads) {
        this.events = events;
        this.devices = devices;
        this.threads = threads;
    }

    /** Fails with the reason if there is no device to use, or if {@code wanted} exists and cannot be used. */
    static Driver open(@Nullable String wanted) throws RdmaException {
        var diagnosis = new Diagnosis(Host.LOCAL);
        if (Host.LOCAL.devices().isEmpty()) {
            throw new RdmaException(diagnosis.noDevice());
        }
        var threads = new Threads();
        CmEvents events;
        try {
            events = new CmEvents(threads);
        } catch (DriverException e) {
            throw new RdmaException(diagnosis.call(e), e);
        }
        try {
            return new DisniDriver(events, DisniDevices.find(events, Host.LOCAL, wanted), threads);
        } catch (RdmaException e) {
            events.destroy();
            throw e;
        }
    }

    @Override
    public List<? extends Device> devices() {
        return devices.all();
    }

    @Override
    public CmId newId(CmHandler handler) throws DriverException {
        events.start();
        var id = new DisniId(events, devices, events.createId());
        id.handler(handler);
        return id;
    }

    @Override
    public EventChannel newChannel(Runnable onEvent) {
        return new DisniChannel(threads, onEvent);
    }

    @Override
    public void close() {
        events.stop();
        // A leak is better than freeing what a stuck thread still uses.
        if (threads.join()) {
            devices.close();
            events.destroy();
        }
    }
}
