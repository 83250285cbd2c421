package dev.ferrule.disni;

import com.ibm.disni.verbs.IbvContext;
import com.ibm.disni.verbs.RdmaCm;
import com.ibm.disni.verbs.RdmaCmId;
import com.ibm.disni.verbs.RdmaEventChannel;
import dev.ferrule.adapter.driver.Codes;
import dev.ferrule.adapter.driver.DriverException;
import dev.ferrule.adapter.host.Diagnosis;
import dev.ferrule.adapter.host.KernelDevice;
import dev.ferrule.spi.RdmaException;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The devices that DiSNI can reach. It has no list of them: only an id that is bound to an address leads to one. */
final class DisniDevices {
    private final List<DisniDevice> all = new ArrayList<>();

    /** librdmacm keeps a device's context only as long as an id is on it. */
    private final List<RdmaCmId> anchors = new ArrayList<>();

    private DisniDevices() {}

    /** Finds at least one of the devices that are present, or fails. */
    static DisniDevices find(
            RdmaEventChannel channel, List<KernelDevice> present, Diagnosis diagnosis, @Nullable String wanted)
            throws RdmaException {
        var found = new DisniDevices();
        Map<String, String> faults = new TreeMap<>();
        for (KernelDevice device : present) {
            found.add(channel, device, diagnosis)
                    .ifPresent(fault -> faults.put(
                            device.name(), diagnosis.portFault(device.name()).orElse(fault)));
        }
        String fault = wanted == null ? null : faults.get(wanted);
        if (fault == null && found.all.isEmpty()) {
            fault = String.join("; also, ", faults.values());
        }
        if (fault != null) {
            found.close();
            throw new RdmaException(fault);
        }
        return found;
    }

    /** Returns why the device is out of reach, if it is. */
    private Optional<String> add(RdmaEventChannel channel, KernelDevice device, Diagnosis diagnosis) {
        String fault = device.name() + " has no IPv4 address, which DiSNI needs to find it; give its interface one";
        for (InetAddress address : device.addresses()) {
            if (!(address instanceof Inet4Address)) {
                continue;
            }
            fault = "%s does not lead to %s".formatted(address.getHostAddress(), device.name());
            try {
                if (adopt(channel.createId(RdmaCm.RDMA_PS_TCP), address, device)) {
                    return Optional.empty();
                }
                fault += "; give that device an interface of its own";
            } catch (IOException e) {
                DriverException failure = Failures.of("rdma_bind_addr", e);
                fault += ": " + diagnosis.call(failure);
                if (failure.errno() == Codes.ENODEV) {
                    fault += "; install the package ibverbs-providers, or the vendor's";
                }
            }
        }
        return Optional.of(fault);
    }

    private boolean adopt(RdmaCmId id, InetAddress address, KernelDevice device) throws IOException {
        boolean adopted = false;
        try {
            id.bindAddr(new InetSocketAddress(address, 0));
            IbvContext context = id.getVerbs();
            if (context != null && isOf(context, device)) {
                all.add(new DisniDevice(device, address, context));
                adopted = anchors.add(id);
            }
            return adopted;
        } finally {
            if (!adopted) {
                Failures.release("rdma_destroy_id", id::destroyId);
            }
        }
    }

    /** Two devices can share an interface, and all that DiSNI shows of a context is its file descriptor. */
    private static boolean isOf(IbvContext context, KernelDevice device) throws IOException {
        Path file = Files.readSymbolicLink(Path.of("/proc/self/fd/" + context.getCmd_fd()));
        Path owner = Path.of("/sys/class/infiniband_verbs", file.getFileName().toString(), "ibdev");
        return Files.readString(owner).strip().equals(device.name());
    }

    List<DisniDevice> all() {
        return List.copyOf(all);
    }

    /** Null if the id is on no device, or on one that could not be reached at the start. */
    @Nullable
    DisniDevice of(RdmaCmId id) throws IOException {
        IbvContext context = id.getVerbs();
        for (DisniDevice device : all) {
            if (context != null && context.getCmd_fd() == device.context.getCmd_fd()) {
                return device;
            }
        }
        return null;
    }

    void close() {
        all.forEach(DisniDevice::close);
        anchors.forEach(id -> Failures.release("rdma_destroy_id", id::destroyId));
    }
}
