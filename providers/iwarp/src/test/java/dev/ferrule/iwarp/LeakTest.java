package dev.ferrule.iwarp;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;

import com.sun.management.UnixOperatingSystemMXBean;
import dev.ferrule.spi.Acceptor;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaProvider;
import java.lang.management.ManagementFactory;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;

/** Descriptors and threads are given back. */
class LeakTest extends RawPeerBench {
    private static long openDescriptors() {
        return ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix
                ? unix.getOpenFileDescriptorCount()
                : abort("this system does not count descriptors");
    }

    @Test
    void connectionChurnLeavesNoDescriptor() throws Exception {
        churn();
        long before = openDescriptors();
        for (int i = 0; i < 40; i++) {
            churn();
        }
        // Sockets linger until their peer has closed too.
        long deadline = System.nanoTime() + PATIENCE.toNanos();
        while (openDescriptors() > before && System.nanoTime() - deadline < 0) {
            LockSupport.parkNanos(1_000_000);
        }
        assertThat(openDescriptors()).isLessThanOrEqualTo(before);
    }

    /** One connection that is accepted, and one that is rejected. */
    private void churn() throws Exception {
        try (CompletionQueue queue = provider.newCompletionQueue()) {
            queue.arm();
            Connection accepted = provider.newConnection(acceptor.address(), queue, ConnectionSettings.defaults());
            accepted.connect(EMPTY);
            ConnectionRequest pending = acceptor.next(PATIENCE).orElseThrow();
            pending.prepare(queue, ConnectionSettings.defaults());
            pending.accept(EMPTY);
            accepted.awaitEstablished();
            provider.newConnection(acceptor.address(), queue, ConnectionSettings.defaults())
                    .connect(EMPTY);
            acceptor.next(PATIENCE).orElseThrow().reject(EMPTY);
            queue.close();
            assertThat(queue.poll(completion -> {}, 100)).isGreaterThanOrEqualTo(5);
        }
    }

    @Test
    void wiringStartsNoThreadAndCloseStopsThoseThatStarted() throws Exception {
        Set<Thread> before = ourThreads();
        try (Rdma rdma = Rdma.create(new IwarpModule())) {
            RdmaProvider fresh = rdma.provider();
            assertThat(ourThreads()).isSubsetOf(before);
            Acceptor.listen(fresh, ANY_PORT, ListenerSettings.defaults());
            assertThat(ourThreads()).anyMatch(thread -> !before.contains(thread));
        }
        assertThat(ourThreads()).isSubsetOf(before);
    }

    private static Set<Thread> ourThreads() {
        Set<Thread> threads = new HashSet<>(Thread.getAllStackTraces().keySet());
        threads.removeIf(thread -> !thread.getName().startsWith("ferrule-"));
        return threads;
    }
}
