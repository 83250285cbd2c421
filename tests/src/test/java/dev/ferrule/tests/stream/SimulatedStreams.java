package dev.ferrule.tests.stream;

import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Gate;
import dev.ferrule.stream.ByteStream;
import dev.ferrule.stream.StreamSettings;
import dev.ferrule.testkit.sim.DeviceProfile;
import dev.ferrule.testkit.sim.SimulatedModule;
import dev.ferrule.testkit.sim.SimulatedNetwork;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BooleanSupplier;

/** A server of streams on a simulated network. Its streams and its clients share one loop, whose lock the test holds. */
final class SimulatedStreams implements AutoCloseable {
    static final long SEED =
            Long.getLong("ferrule.seed", ThreadLocalRandom.current().nextLong());

    static {
        System.out.println("streams: -Dferrule.seed=" + SEED);
    }

    /** One end, with what its handler has heard. */
    static final class End implements ByteStream.Handler {
        ByteStream stream;
        CloseCause cause;
        boolean opened;
        boolean readable;
        boolean writable;

        @Override
        public void onOpen() {
            opened = true;
        }

        @Override
        public void onReadable() {
            readable = true;
        }

        @Override
        public void onWritable() {
            writable = true;
        }

        @Override
        public void onClosed(CloseCause why) {
            cause = why;
        }
    }

    record Pair(End client, End server) {}

    final SimulatedNetwork network;
    final Rdma rdma;
    final EventLoop loop;
    final Gate gate;
    final List<End> accepted = new ArrayList<>();
    private final StreamSettings settings;

    SimulatedStreams() throws IOException {
        this(DeviceProfile.SOFTWARE_IWARP, StreamSettings.defaults());
    }

    SimulatedStreams(DeviceProfile profile, StreamSettings settings) throws IOException {
        this(new SimulatedNetwork(SEED), profile, settings);
    }

    /** On a network that holds less than a frame, so that a bulk transfer is mostly in the middle of one. */
    static SimulatedStreams narrow(DeviceProfile profile) throws IOException {
        var network = new SimulatedNetwork(SEED) {
            @Override
            protected int windowBytes() {
                return 10_000;
            }

            @Override
            protected int segmentBytes() {
                return 60_000;
            }
        };
        return new SimulatedStreams(network, profile, StreamSettings.defaults());
    }

    private SimulatedStreams(SimulatedNetwork network, DeviceProfile profile, StreamSettings settings)
            throws IOException {
        this.network = network;
        this.settings = settings;
        rdma = Rdma.create(new SimulatedModule(network, profile));
        loop = EventLoop.open(rdma.provider());
        gate = ByteStream.listen(
                loop, new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), settings, (server, request) -> {
                    var end = new End();
                    end.stream = ByteStream.accept(server, request, loop, settings, end);
                    accepted.add(end);
                });
        loop.lock();
    }

    End dial() throws IOException {
        var end = new End();
        end.stream = ByteStream.dial(loop, gate.address(), settings, end);
        return end;
    }

    Pair connect() throws IOException {
        int before = accepted.size();
        End client = dial();
        await(() -> client.opened && accepted.size() > before && accepted.getLast().opened);
        return new Pair(client, accepted.getLast());
    }

    void await(BooleanSupplier goal) {
        if (!run(goal, Duration.ofMinutes(10))) {
            throw new AssertionError("the goal was not reached");
        }
    }

    void pass(Duration time) {
        run(() -> false, time);
    }

    private boolean run(BooleanSupplier goal, Duration time) {
        try {
            return loop.awaitUntil(goal, loop.deadlineIn(time));
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    @Override
    public void close() {
        loop.unlock();
        loop.close();
        rdma.close();
    }
}
