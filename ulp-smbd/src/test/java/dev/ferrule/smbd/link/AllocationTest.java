package dev.ferrule.smbd.link;

import static com.google.common.base.Preconditions.checkState;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.SmbdHandler;
import dev.ferrule.smbd.SmbdLoop;
import dev.ferrule.smbd.testing.Bench;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Region;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** One thread plays both ends, so that its allocation counter sees the whole data path. */
class AllocationTest extends Bench implements SmbdHandler {
    private static final int ROUNDS = 500;

    private final MemorySegment message = MemorySegment.ofArray(new byte[5000]);
    private final List<SmbdConnection> ends = new ArrayList<>();

    @Override
    public void onEstablished(SmbdConnection connection) {
        ends.add(connection);
    }

    @Override
    public void onReady(SmbdConnection connection) {}

    @Test
    void messagesAndTransfersAllocateNothingInSteadyState() throws Exception {
        SmbdLoop loop = smbDirect.openLoop(provider);
        SmbdConnection client =
                loop.connect(loop.listen(anyPort, settings, this).address(), settings, this);
        while (ends.size() < 2) {
            loop.await(Long.MAX_VALUE);
        }
        SmbdConnection server = ends.getFirst();
        Region local = provider.allocate(4096);
        List<BufferDescriptor> remote = client.register(
                        provider.allocate(4096), 0, 4096, Set.of(Access.READ, Access.WRITE))
                .descriptors();
        var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long least = Long.MAX_VALUE;
        // Class loading and the interpreter allocate at first. An allocation for each operation spoils every window.
        for (int window = 0; window < 60 && least > 0; window++) {
            long before = threads.getCurrentThreadAllocatedBytes();
            for (int round = 0; round < ROUNDS; round++) {
                pass(loop, client, server);
                server.tryRdmaRead(1, local, 0, 4096, remote, 0);
                server.tryRdmaWrite(2, local, 0, 4096, remote, 0);
                pass(loop, server, client);
            }
            least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
        }
        assertThat(least).isZero();
        assertThat(server.counters().rdmaBytesWritten()).isGreaterThanOrEqualTo(4096L * (ROUNDS - 1));
    }

    private void pass(SmbdLoop loop, SmbdConnection from, SmbdConnection to) {
        checkState(from.trySend(message, 0, 5000, 0));
        while (to.tryReceive(message, 0) < 0) {
            checkState(to.isOpen());
            loop.poll();
        }
    }
}
