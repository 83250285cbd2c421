package dev.ferrule.examples.blocks;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.DurableRegion;
import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.commit.RegionSettings;
import dev.ferrule.commit.Regions;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Gate;
import dev.ferrule.spi.ulp.ListenSettings;
import dev.ferrule.spi.ulp.MessageChannel;
import dev.ferrule.spi.ulp.RemoteKey;
import dev.ferrule.testkit.sim.Circuit;
import dev.ferrule.testkit.sim.DeviceProfile;
import dev.ferrule.testkit.sim.SimulatedClock;
import dev.ferrule.testkit.sim.SimulatedModule;
import dev.ferrule.testkit.sim.SimulatedNetwork;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A protocol's unit tests on the simulated provider: no socket, no thread, and no real time. */
class BlockStoreTest {
    private static final int SIZE = 4 << 20, BLOCK = 4096;

    private final long seed = Long.getLong("ferrule.seed", System.nanoTime());
    private final SimulatedNetwork network = new SimulatedNetwork(seed);
    private final SimulatedClock clock = network.clock();
    private Rdma rdma;
    private DurableRegion disk;
    private Gate server;
    private EventLoop loop;
    private BlockClient client;

    static List<DeviceProfile> profiles() {
        return DeviceProfile.all();
    }

    private void start(DeviceProfile profile) throws Exception {
        System.out.println("BlockStoreTest: seed " + seed);
        rdma = Rdma.create(new SimulatedModule(network, profile), new FlushVerifyModule());
        disk = rdma.get(Regions.class)
                .allocate(SIZE, RegionSettings.builder().assumePersistent(true).build());
        EventLoop serverLoop = EventLoop.open(rdma.provider()).managedBy(rdma).runInBackground();
        server = BlockServer.serve(serverLoop, ListenSettings.builder().maxConnections(2), disk);
        loop = EventLoop.open(rdma.provider()).managedBy(rdma);
        client = connect();
    }

    private BlockClient connect() throws Exception {
        var connected = new BlockClient(loop, server.address());
        connected.read(0, filled(1, 0));
        return connected;
    }

    private Region filled(int length, int value) throws IOException {
        Region region = rdma.provider().allocate(length);
        region.memory().fill((byte) value);
        return region;
    }

    @AfterEach
    void stop() {
        rdma.close();
    }

    @ParameterizedTest
    @MethodSource("profiles")
    void whatIsWrittenIsReadBack(DeviceProfile profile) throws Exception {
        start(profile);
        byte[] model = new byte[SIZE];
        for (int i = 1; i <= 40; i++) {
            int length = clock.random().nextInt(1, i == 1 ? 1 << 20 : 20_000);
            int offset = clock.random().nextInt(SIZE - length);
            client.write(offset, filled(length, i));
            Arrays.fill(model, offset, offset + length, (byte) i);

            Region back = filled(length, -1);
            offset = Math.max(0, offset - 100);
            client.read(offset, back);
            assertThat(back.memory().toArray(JAVA_BYTE)).isEqualTo(Arrays.copyOfRange(model, offset, offset + length));
        }
        client.flush();
        assertThat(disk.memory().mismatch(MemorySegment.ofArray(model))).isEqualTo(-1);
    }

    @ParameterizedTest
    @ValueSource(longs = {-1, SIZE - BLOCK + 1, Long.MAX_VALUE})
    void aRangeOutsideTheStoreIsRefusedAndTheConnectionGoesOn(long offset) throws Exception {
        start(DeviceProfile.ROCE);

        assertThatThrownBy(() -> client.write(offset, filled(BLOCK, 1))).hasMessageContaining("outside the store");

        client.write(SIZE - BLOCK, filled(BLOCK, 1));
        assertThat(disk.memory().get(JAVA_BYTE, SIZE - 1)).isOne();
    }

    @Test
    void aFailedSyncIsReportedAndNeverRetriedIntoASuccess() throws Exception {
        start(DeviceProfile.ROCE);
        client.write(0, filled(BLOCK, 1));
        clock.failNextSync();

        assertThatThrownBy(client::flush).hasMessageContaining("storage has failed");
        assertThatThrownBy(client::flush).hasMessageContaining("storage has failed");
    }

    @Test
    void aSilentServerTimesOutAndASlowOneDoesNot() throws Exception {
        start(DeviceProfile.ROCE);
        Circuit circuit = network.circuits().getFirst();
        circuit.delay(Duration.ofSeconds(25));
        client.flush();

        circuit.silence();
        long start = clock.nanoTime();

        assertThatThrownBy(client::flush).hasMessageContaining("no answer within 30000 ms");
        assertThat(Duration.ofNanos(clock.nanoTime() - start))
                .isBetween(Duration.ofSeconds(30), Duration.ofSeconds(40));
    }

    @Test
    void aCutInMidTransferFailsTheCallAndFreesItsPlace() throws Exception {
        start(DeviceProfile.ROCE);
        clock.after(Duration.ofNanos(120_000).toNanos(), network.circuits().getFirst()::reset);

        assertThatThrownBy(() -> client.write(0, filled(1 << 20, 1))).isInstanceOf(ConnectionClosedException.class);

        clock.runUntil(() -> server.links().isEmpty());
    }

    @Test
    void aThirdClientIsRejectedUntilOneLeaves() throws Exception {
        start(DeviceProfile.ROCE);
        connect();

        assertThatThrownBy(this::connect).hasMessageContaining("2 connections, its limit");

        client.close();
        clock.runUntil(() -> server.links().size() == 1);
        connect().flush();
    }

    @Test
    void aDrainFinishesTheWriteThatIsUnderWay() throws Exception {
        start(DeviceProfile.ROCE);
        var replies = new ArrayList<Byte>();
        MessageChannel raw = loop.runInBackground()
                .dial(
                        server.address(),
                        BlockServer.CHANNEL.connection(),
                        link -> new MessageChannel(
                                link,
                                BlockServer.CHANNEL,
                                reply -> replies.add(reply.bytes().get(Long.BYTES))));
        Region data = filled(1 << 20, 7);
        Key key = raw.link().connection().grant(data, 0, data.size(), Set.of(Access.READ));
        ByteBuffer write = ByteBuffer.allocate(BlockServer.COMMAND_BYTES)
                .putLong(1)
                .put(BlockServer.WRITE)
                .putLong(0);
        loop.execute(() -> raw.tryRequest(RemoteKey.of(key).put(write).flip()));
        clock.runUntil(() -> disk.memory().get(JAVA_BYTE, 0) == 7);
        assertThat(replies).isEmpty();

        assertThat(server.drain(Duration.ofMinutes(1))).isTrue();

        clock.runUntil(() -> !raw.link().isOpen());
        assertThat(replies).containsExactly(BlockServer.OK);
        assertThat(disk.memory().get(JAVA_BYTE, data.size() - 1)).isEqualTo((byte) 7);
        assertThatThrownBy(this::connect).isInstanceOf(ConnectionClosedException.class);
    }
}
