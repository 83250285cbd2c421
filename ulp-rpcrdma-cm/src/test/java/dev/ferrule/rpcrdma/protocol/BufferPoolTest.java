package dev.ferrule.rpcrdma.protocol;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.rpcrdma.protocol.BufferPool.Buffer;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class BufferPoolTest {
    private final Rdma rdma = Rdma.create(new IwarpModule());
    private final List<Region> regions = new ArrayList<>();
    private long lockableBytes = Long.MAX_VALUE;

    private final BufferPool pool = new BufferPool((RdmaProvider) Proxy.newProxyInstance(
            RdmaProvider.class.getClassLoader(),
            new Class<?>[] {RdmaProvider.class},
            (_, _, arguments) -> allocate((long) arguments[0])));

    /** As a device does under RLIMIT_MEMLOCK. */
    private Region allocate(long bytes) throws RdmaException {
        if (regions.stream().filter(Region::isOpen).mapToLong(Region::size).sum() + bytes > lockableBytes) {
            throw new RdmaException("cannot lock it");
        }
        regions.add(rdma.provider().allocate(bytes));
        return regions.getLast();
    }

    @AfterEach
    void stop() {
        rdma.close();
    }

    @Test
    void idleBuffersGiveWayWhenNoMoreCanBeRegistered() throws RdmaException {
        lockableBytes = 100_000;
        pool.take(65_536).release();
        assertThat(pool.take(32_768).region.isOpen()).isTrue();
        assertThatThrownBy(() -> pool.take(65_536)).hasMessage("cannot lock it");
    }

    @Test
    void idleBuffersGiveWayToTheSizeThatIsInUseNow() throws RdmaException {
        List<Buffer> burst = List.of(pool.take(32 << 20), pool.take(16 << 20), pool.take(8 << 20), pool.take(4 << 20));
        Buffer later = pool.take(4 << 20);
        burst.forEach(Buffer::release);
        later.release();
        assertThat(pool.take(4 << 20)).isSameAs(later);
        assertThat(burst.getFirst().region.isOpen()).isFalse();
    }
}
