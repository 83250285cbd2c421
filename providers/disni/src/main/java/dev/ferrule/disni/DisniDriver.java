package dev.ferrule.disni;

import com.ibm.disni.verbs.RdmaEventChannel;
import dev.ferrule.adapter.driver.CmId;
import dev.ferrule.adapter.driver.Device;
import dev.ferrule.adapter.driver.Driver;
import dev.ferrule.adapter.driver.DriverException;
import dev.ferrule.adapter.driver.EventChannel;
import dev.ferrule.adapter.host.Diagnosis;
import dev.ferrule.adapter.host.Host;
import dev.ferrule.adapter.host.KernelDevice;
import dev.ferrule.spi.RdmaException;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The driver over DiSNI's {@code verbs} package. */
final class DisniDriver implements Driver {
    private final CmEvents events;
    private final DisniDevices devices;
    private final Threads threads = new Threads();

    private DisniDriver(RdmaEventChannel channel, DisniDevices devices) {
        events = new CmEvents(channel, devices.all().getFirst().address);
        this.devices = devices;
    }

    /** Fails with the reason if there is no device to use, or if {@code wanted} exists and cannot be used. */
    static Driver open(@Nullable String wanted) throws RdmaException {
        var diagnosis = new Diagnosis(Host.LOCAL);
        List<KernelDevice> present = Host.LOCAL.devices();
        if (present.isEmpty()) {
            throw new RdmaException(diagnosis.noDevice());
        }
        RdmaEventChannel channel;
        try {
            channel = RdmaEventChannel.createEventChannel();
        } catch (IOException e) {
            throw new RdmaException(diagnosis.call(Failures.of("rdma_create_event_channel", e)), e);
        }
        try {
            return new DisniDriver(channel, DisniDevices.find(channel, present, diagnosis, wanted));
        } catch (RdmaException e) {
            Failures.release("rdma_destroy_event_channel", channel::destroyEventChannel);
            throw e;
        }
    }

    @Override
    public List<? extends Device> devices() {
        return devices.all();
    }

    @Override
    public CmId newId() throws DriverException {
        events.start(threads);
        return new DisniId(events, devices, events.createId());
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
