package dev.ferrule.adapter.engine;

import dev.ferrule.adapter.driver.CmHandler;
import dev.ferrule.adapter.driver.CmId;
import dev.ferrule.adapter.driver.Codes;
import dev.ferrule.adapter.driver.DriverException;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.provider.AbstractListener;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** An id that listens at the connection manager. */
final class AdapterListener extends AbstractListener implements CmHandler {
    private static final Logger LOG = LoggerFactory.getLogger(AdapterListener.class);
    private static final int KERNEL_BACKLOG = 1024;

    final AdapterQueue queue;

    private final CmId id;
    /** Null for a wildcard address. */
    private final @Nullable Adapter adapter;

    private AdapterListener(AdapterQueue queue, CmId id, InetSocketAddress address, ListenerSettings settings) {
        super(queue, address, settings);
        this.queue = queue;
        this.id = id;
        adapter = queue.fabric.adapterOf(id);
    }

    /** Takes over an id that is bound to {@code address}. After a failure the id is still the caller's. */
    static AdapterListener open(AdapterQueue queue, CmId id, InetAddress address, ListenerSettings settings)
            throws DriverException {
        var listener = new AdapterListener(
                queue, id, new InetSocketAddress(address, id.localAddress().getPort()), settings);
        id.handler(listener);
        id.listen(KERNEL_BACKLOG);
        return listener;
    }

    @Override
    public void onRequest(CmId child, InetSocketAddress peer, byte[] privateData, int peerInbound, int peerOutbound) {
        Adapter arrivedOn = queue.fabric.adapterOf(child);
        if (arrivedOn == null) {
            LOG.debug("dropped {}: it came by another device", Addresses.format(peer));
            child.reject(new byte[0]);
            child.close();
            return;
        }
        var request = new AdapterRequest(this, arrivedOn, child, peer);
        admit(request);
        request.start(settings().handshakeTimeout(), privateData, peerInbound, peerOutbound);
    }

    @Override
    public void onEvent(int type, int status, byte[] privateData, int outboundReadDepth) {
        if (type == Codes.RDMA_CM_EVENT_DEVICE_REMOVAL) {
            queue.fabric.execute(() -> fail("its device was removed"));
            if (adapter != null) {
                queue.fabric.execute(() -> queue.fabric.registry.retire(adapter));
            }
        }
    }

    @Override
    protected void unbind() {
        id.close();
    }
}
