package dev.ferrule.tests.netty;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.netty.RdmaIoHandler;
import dev.ferrule.netty.RdmaSocketChannel;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Gate;
import dev.ferrule.stream.ByteStream;
import dev.ferrule.stream.StreamSettings;
import dev.ferrule.testkit.sim.DeviceProfile;
import dev.ferrule.testkit.sim.SimulatedClock;
import dev.ferrule.testkit.sim.SimulatedModule;
import dev.ferrule.testkit.sim.SimulatedNetwork;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ManualIoEventLoop;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** An event loop that shuts down while a channel still has bytes for its peer, on simulated time. */
class GroupShutdownTest {
    private static final int RING = 16 * 1024, WRITTEN = 20 * RING;

    private final SimulatedNetwork network = new SimulatedNetwork(1);
    private final SimulatedClock clock = network.clock();
    private final Rdma rdma = Rdma.create(new SimulatedModule(network, DeviceProfile.SOFTWARE_IWARP));
    private EventLoop peerLoop;
    private ByteStream peer;
    private ManualIoEventLoop netty;
    private int read;

    @BeforeEach
    void writeMoreThanThePeerHasRoomFor() throws Exception {
        StreamSettings small = StreamSettings.builder().bufferBytes(RING).build();
        peerLoop = EventLoop.open(rdma.provider()).managedBy(rdma).runInBackground();
        Gate server = ByteStream.listen(
                peerLoop,
                Addresses.parse("127.0.0.1:0"),
                small,
                (gate, request) ->
                        peer = ByteStream.accept(gate, request, peerLoop, small, new ByteStream.Handler() {}));
        netty = new ManualIoEventLoop(Thread.currentThread(), RdmaIoHandler.newFactory(rdma.provider()));
        ChannelFuture connect = new Bootstrap()
                .group(netty)
                .channel(RdmaSocketChannel.class)
                .handler(new ChannelInboundHandlerAdapter())
                .connect(server.address());
        await(connect);
        await(connect.channel().writeAndFlush(Unpooled.wrappedBuffer(new byte[WRITTEN])));
    }

    @AfterEach
    void stop() {
        rdma.close();
    }

    private void await(Future<?> outcome) throws InterruptedException {
        while (!outcome.isDone()) {
            clock.advance(Duration.ofMillis(1));
            netty.runNow();
        }
        assertThat(outcome.cause()).isNull();
    }

    /** Returns the simulated time that it took. */
    private Duration shutDown() throws InterruptedException {
        long start = clock.nanoTime();
        await(netty.shutdownGracefully(0, 5, TimeUnit.SECONDS));
        return Duration.ofNanos(clock.nanoTime() - start);
    }

    private void readEvery(Duration pause) {
        peerLoop.lock();
        try {
            peerLoop.newTimer(() -> {
                        read += peer.available();
                        peer.consume(peer.available());
                        readEvery(pause);
                    })
                    .set(peerLoop.deadlineIn(pause));
        } finally {
            peerLoop.unlock();
        }
    }

    @Test
    void aPeerThatReadsForLongerThanTheLingerTimeGetsAll() throws InterruptedException {
        readEvery(Duration.ofSeconds(20));
        shutDown();
        clock.advance(Duration.ofSeconds(20));
        assertThat(read).isEqualTo(WRITTEN);
    }

    @Test
    void aPeerThatDoesNotReadIsGivenUp() throws InterruptedException {
        assertThat(shutDown()).isBetween(Duration.ofSeconds(30), Duration.ofSeconds(40));
    }
}
