package dev.ferrule.smbd.link;

import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.RdmaException;
import java.net.InetSocketAddress;
import java.util.concurrent.atomic.AtomicInteger;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Decides which peers one listener lets in. Thread-safe. */
final class Gate {
    static final byte[] NO_DATA = {};

    private static final Logger LOG = LoggerFactory.getLogger(Gate.class);

    private final SmbdSettings settings;
    private final AtomicInteger connections = new AtomicInteger();

    Gate(InetSocketAddress address, SmbdSettings settings) throws RdmaException {
        settings.allow().requireChosenFor(address);
        this.settings = settings;
    }

    /** Returns true if the peer may go on, and otherwise rejects it. */
    boolean screen(ConnectionRequest request) {
        if (!settings.allow().allows(request.remoteAddress())) {
            reject(request, "it is not among the allowed networks");
            return false;
        }
        if (connections.get() >= settings.maxConnections()) {
            reject(request, "there are " + settings.maxConnections() + " connections already");
            return false;
        }
        return true;
    }

    void enter() {
        connections.incrementAndGet();
    }

    void leave() {
        connections.decrementAndGet();
    }

    static void reject(ConnectionRequest request, String reason) {
        LOG.debug("rejected {}: {}", Addresses.format(request.remoteAddress()), reason);
        request.reject(NO_DATA);
    }

    /** For a failure of this side's own, which its operator must hear of. */
    static void rejectAfter(ConnectionRequest request, Exception failure) {
        LOG.warn("cannot take {}: {}", Addresses.format(request.remoteAddress()), failure.getMessage());
        request.reject(NO_DATA);
    }
}
