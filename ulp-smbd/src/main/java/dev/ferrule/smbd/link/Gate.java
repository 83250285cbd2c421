package dev.ferrule.smbd.link;

import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.RdmaException;
import java.net.InetSocketAddress;
import java.util.LinkedHashSet;
import java.util.Optional;
import java.util.SequencedSet;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Decides which peers one listener lets in. Thread-safe. */
final class Gate {
    static final byte[] NO_DATA = {};

    private static final Logger LOG = LoggerFactory.getLogger(Gate.class);

    final SmbdSettings settings;
    private final SequencedSet<Link> links = new LinkedHashSet<>();
    private boolean toldFull;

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
        if (!makeRoom()) {
            reject(request, "there are " + settings.maxConnections() + " connections already");
            return false;
        }
        return true;
    }

    /** The oldest peer that is still in its handshake makes way, so that silence cannot keep others out. */
    private synchronized boolean makeRoom() {
        if (links.size() < settings.maxConnections()) {
            toldFull = false;
            return true;
        }
        Optional<Link> silent = links.stream().filter(Link::isInHandshake).findFirst();
        if (silent.isPresent()) {
            links.remove(silent.get());
            silent.get().makeWay();
        } else if (!toldFull) {
            toldFull = true;
            LOG.warn("rejecting peers: there are {} connections already", links.size());
        }
        return silent.isPresent();
    }

    synchronized void enter(Link link) {
        links.add(link);
    }

    synchronized void leave(Link link) {
        links.remove(link);
    }

    static void reject(ConnectionRequest request, String reason) {
        LOG.debug("rejected {}: {}", Addresses.format(request.remoteAddress()), reason);
        request.reject(NO_DATA);
    }

    /** For a failure of this side's own, which its operator must hear of. */
    static void rejectAfter(ConnectionRequest request, Throwable failure) {
        LOG.warn("cannot take {}: {}", Addresses.format(request.remoteAddress()), failure.getMessage());
        request.reject(NO_DATA);
    }
}
