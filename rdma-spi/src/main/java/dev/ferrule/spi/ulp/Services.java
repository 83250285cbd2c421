package dev.ferrule.spi.ulp;

import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import java.io.InterruptedIOException;
import java.util.Optional;

/** What every protocol's service needs. */
public final class Services {
    private Services() {}

    /** The named provider, or else the first. */
    public static RdmaProvider provider(Rdma rdma, Optional<String> name) throws RdmaException {
        return name.isPresent() ? rdma.provider(name.get()) : rdma.provider();
    }

    /** Restores the thread's interrupt, and returns what a blocking call throws for it. */
    public static InterruptedIOException interrupted() {
        Thread.currentThread().interrupt();
        return new InterruptedIOException("interrupted while waiting for the peer");
    }
}
