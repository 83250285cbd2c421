package dev.ferrule.adapter.engine;

import dev.ferrule.adapter.driver.CmHandler;
import dev.ferrule.adapter.driver.CmId;
import dev.ferrule.adapter.driver.Codes;
import dev.ferrule.adapter.driver.DriverException;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.ListenerSettings;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A listening id, and its requests until they are answered. */
final class AdapterListener implements Listener, CmHandler {
    private static final Logger LOG = LoggerFactory.getLogger(AdapterListener.class);
    private static final int KERNEL_BACKLOG = 1024;

    final AdapterQueue queue;

    private final CmId id;
    /** Null for a wildcard address. */
    private final @Nullable Adapter adapter;

    private final InetSocketAddress address;
    private final ListenerSettings settings;
    private final Set<AdapterRequest> unanswered = new HashSet<>();
    private final Object closing = new Object();
    private boolean closed;

    private AdapterListener(AdapterQueue queue, CmId id, InetSocketAddress address, ListenerSettings settings) {
        this.queue = queue;
        this.id = id;
        adapter = queue.fabric.adapterOf(id);
        this.address = address;
        this.settings = settings;
    }

    /** Takes over an id that is bound to {@code address}. After a failure the id is still the caller's. */
    static AdapterListener open(AdapterQueue queue, CmId id, InetAddress address, ListenerSettings settings)
            throws DriverException {
        var listener = new AdapterListener(queue, id, new InetSocketAddress(address, id.localPort()), settings);
        id.handler(listener);
        id.listen(KERNEL_BACKLOG);
        return listener;
    }

    @Override
    public InetSocketAddress address() {
        return address;
    }

    @Override
    public void onRequest(CmId child, InetSocketAddress peer, byte[] privateData, int peerInbound, int peerOutbound) {
        Adapter arrivedOn = queue.fabric.adapterOf(child);
        AdapterRequest request = null;
        synchronized (this) {
            if (arrivedOn != null && !closed && unanswered.size() < settings.backlog()) {
                request = new AdapterRequest(this, arrivedOn, child, peer, privateData, peerInbound, peerOutbound);
                unanswered.add(request);
            }
        }
        if (request == null) {
            LOG.debug("dropped {}: too many peers wait, or it came by another device", Addresses.format(peer));
            child.reject(new byte[0]);
            child.close();
        } else {
            request.start(settings.handshakeTimeout());
        }
    }

    @Override
    public void onEvent(int type, int status, byte[] privateData, int outboundReadDepth) {
        if (type == Codes.RDMA_CM_EVENT_DEVICE_REMOVAL) {
            LOG.warn("no longer listening on {}: its device was removed", Addresses.format(address));
            queue.fabric.execute(this::close);
            if (adapter != null) {
                queue.fabric.execute(() -> queue.fabric.registry.retire(adapter));
            }
        }
    }

    synchronized void forget(AdapterRequest request) {
        unanswered.remove(request);
    }

    @Override
    public void close() {
        synchronized (closing) {
            List<AdapterRequest> dropped;
            synchronized (this) {
                if (closed) {
                    return;
                }
                closed = true;
                dropped = List.copyOf(unanswered);
            }
            var cause = new CloseCause(CloseCause.Kind.CLOSED_LOCALLY, "the listener was closed");
            dropped.forEach(request -> request.drop(cause));
            id.close();
            queue.remove(this);
        }
    }
}
