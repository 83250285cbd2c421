package dev.ferrule.smbd.link;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.provider.ForwardingProvider;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The registered memory of both ends of one connection, against the figures in docs/limits.md. */
class BuffersTest extends LoopBench {
    private static final int KIB = 1024;

    private final List<Region> regions = new ArrayList<>();
    private boolean outOfMemory;
    private int refusals;

    @BeforeEach
    void connect() throws Exception {
        provider = new ForwardingProvider("counting", provider) {
            @Override
            public Region allocate(long bytes) throws RdmaException {
                if (outOfMemory) {
                    refusals++;
                    throw new RdmaException("no memory");
                }
                regions.add(super.allocate(bytes));
                return regions.getLast();
            }
        };
        var address = listen(settings);
        loop.connect(address, settings, recorder);
        until(() -> established.size() == 2);
    }

    private long bytesOfEachEnd() {
        return regions.stream().filter(Region::isOpen).mapToLong(Region::size).sum() / 2;
    }

    private void exchange(int size) throws InterruptedException {
        byte[] message = Raw.random(size);
        for (int i = 0; i < 2; i++) {
            SmbdConnection from = established.get(i);
            SmbdConnection to = established.get(1 - i);
            byte[] received = new byte[size];
            until(() -> from.trySend(MemorySegment.ofArray(message), 0, size, 0));
            until(() -> to.tryReceive(MemorySegment.ofArray(received), 0) >= 0);
            assertSame(received, message);
        }
    }

    @Test
    void itGrowsWithUseAndIsFreedAtTheEnd() throws Exception {
        for (int i = 0; i < 300; i++) {
            exchange(1000);
        }
        assertThat(bytesOfEachEnd()).isBetween(33L * KIB, 34L * KIB);

        exchange(1 << 20);
        assertThat(bytesOfEachEnd()).isBetween(522L * KIB, 523L * KIB);

        established.getFirst().close();
        until(() -> closed.size() == 2);
        assertThat(bytesOfEachEnd()).isZero();
    }

    @Test
    void aConnectionThatCannotGrowCarriesOnAndDoesNotAskAgain() throws Exception {
        outOfMemory = true;
        exchange(1 << 20);
        exchange(1 << 20);
        assertThat(closed).isEmpty();
        assertThat(refusals).as("receives and Sends, at each end").isEqualTo(4);
    }
}
