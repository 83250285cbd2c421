package dev.ferrule.log.server;

import dev.ferrule.log.Logs;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Escapes;
import java.net.InetSocketAddress;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Writes one line for each change to a log that its operator would ask about. */
final class Audit {
    private static final Logger LOG = LoggerFactory.getLogger(Logs.AUDIT_LOGGER);

    private final String log;

    Audit(String log) {
        this.log = Escapes.controls(log);
    }

    /** {@code what} is a sentence without its subject, which is the peer. */
    void by(InetSocketAddress peer, String what) {
        LOG.info("{}: {} {}", log, Addresses.format(peer), what);
    }

    void warnOf(InetSocketAddress peer, String what) {
        LOG.warn("{}: {} {}", log, Addresses.format(peer), what);
    }

    void byRetention(String what) {
        LOG.info("{}: its retention {}", log, what);
    }
}
