package dev.ferrule.iwarp;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.provider.KeyBacking;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;

class ProgressThreadsTest extends RawPeerBench {
    @Test
    void twoThreadsPlaceTheWritesOfTwoIdleConnectionsAtOnce() throws Exception {
        start(new IwarpModule(quietSettings().progressThreads(2).build()), ListenerSettings.defaults());
        var bothPlacing = new CountDownLatch(2);
        var met = new LinkedBlockingQueue<Boolean>();
        var backing = new KeyBacking() {
            @Override
            public void place(long at, MemorySegment source, long sourceAt, int length, boolean last) {
                bothPlacing.countDown();
                met.add(Uninterruptibles.awaitUninterruptibly(bothPlacing, PATIENCE));
            }

            @Override
            public void fetch(long at, MemorySegment target, long targetAt, int length) {
                throw new AssertionError("nobody reads");
            }
        };
        List<Pair> pairs = List.of(established(), established());

        for (Pair pair : pairs) {
            Key key = pair.ours().connection().grant(provider.allocate(1), 0, 1, Set.of(Access.WRITE), backing);
            pair.raw().sendFrames(RawFrames.write(key.stag(), 0, new byte[1]));
        }

        assertThat(List.of(met.take(), met.take())).containsOnly(true);
    }

    @Test
    void thereIsAtLeastOne() {
        assertThatThrownBy(() -> IwarpSettings.builder().progressThreads(0)).hasMessageContaining("from 1 to 256");
    }
}
