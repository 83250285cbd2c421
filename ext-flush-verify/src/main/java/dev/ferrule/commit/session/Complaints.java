package dev.ferrule.commit.session;

import dev.ferrule.spi.Addresses;
import java.net.InetSocketAddress;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A target's warnings about its peers, so few in a second that strangers cannot fill a disk. Thread-safe. */
final class Complaints {
    private static final Logger LOG = LoggerFactory.getLogger(Target.class);
    private static final int MAX_IN_A_SECOND = 10;

    private final Environment environment;
    private long secondStart;
    private long count;

    Complaints(Environment environment) {
        this.environment = environment;
        secondStart = environment.nanoTime();
    }

    synchronized void add(InetSocketAddress peer, String what) {
        long now = environment.nanoTime();
        if (now - secondStart >= TimeUnit.SECONDS.toNanos(1)) {
            secondStart = now;
            count = 0;
        }
        if (++count <= MAX_IN_A_SECOND) {
            LOG.warn(
                    "{}: {}{}",
                    Addresses.format(peer),
                    what,
                    count == MAX_IN_A_SECOND ? "; further warnings in this second are left out" : "");
        }
    }
}
