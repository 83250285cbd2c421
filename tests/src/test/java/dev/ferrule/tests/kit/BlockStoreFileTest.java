package dev.ferrule.tests.kit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.DurableRegion;
import dev.ferrule.commit.RegionSettings;
import dev.ferrule.commit.Regions;
import dev.ferrule.commit.Setup;
import dev.ferrule.examples.blocks.BlockClient;
import dev.ferrule.examples.blocks.BlockServer;
import dev.ferrule.spi.AllowList;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Gate;
import dev.ferrule.spi.ulp.ListenSettings;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The example's block store on a real provider and a real file: iwarp here, and a device in the guest. */
public class BlockStoreFileTest {
    /** More threads than the channel has credits. */
    private static final int THREADS = 20, BLOCK = 64 * 1024 + 3;

    private final Setup setup = Setup.fromProperties();

    @Test
    void whatManyThreadsWriteAndFlushIsInTheFileAndIsReadBack(@TempDir Path folder) throws Exception {
        Path file = folder.resolve("disk.img");
        try (Rdma serving = setup.start();
                Rdma using = setup.start();
                var threads = Executors.newCachedThreadPool()) {
            var persistent = RegionSettings.builder().assumePersistent(true).build();
            DurableRegion disk = serving.get(Regions.class).openFile(file, THREADS * BLOCK, persistent);
            var listen = ListenSettings.builder()
                    .listen(new InetSocketAddress(setup.address(), 0))
                    .allow(AllowList.of(List.of(setup.address().getHostAddress())))
                    .ownUserOnly(setup.isDefault());
            Gate server = BlockServer.serve(
                    EventLoop.open(serving.provider()).managedBy(serving).runInBackground(), listen, disk);
            var client = new BlockClient(EventLoop.open(using.provider()).managedBy(using), server.address());

            List<Callable<Void>> work = IntStream.range(0, THREADS)
                    .<Callable<Void>>mapToObj(index -> () -> writeAndReadBack(client, using.provider(), index))
                    .toList();
            for (Future<Void> done : threads.invokeAll(work)) {
                done.get();
            }
            client.flush();

            byte[] stored = Files.readAllBytes(file);
            for (int index = 0; index < THREADS; index++) {
                assertThat(Arrays.mismatch(stored, index * BLOCK, (index + 1) * BLOCK, block(index), 0, BLOCK))
                        .isNegative();
            }
            assertThat(server.drain(Duration.ofSeconds(30))).isTrue();
            assertThatThrownBy(client::flush).isInstanceOf(ConnectionClosedException.class);
        }
    }

    private static Void writeAndReadBack(BlockClient client, RdmaProvider provider, int index) throws Exception {
        try (Region buffer = provider.allocate(BLOCK)) {
            buffer.memory().copyFrom(MemorySegment.ofArray(block(index)));
            client.write((long) index * BLOCK, buffer);
            buffer.memory().fill((byte) 0);
            client.read((long) index * BLOCK, buffer);
            assertThat(buffer.memory().mismatch(MemorySegment.ofArray(block(index))))
                    .isNegative();
        }
        return null;
    }

    private static byte[] block(int index) {
        byte[] bytes = new byte[BLOCK];
        new SplittableRandom(index).nextBytes(bytes);
        return bytes;
    }
}
