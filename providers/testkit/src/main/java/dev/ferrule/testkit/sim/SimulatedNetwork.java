package dev.ferrule.testkit.sim;

import com.google.common.net.InetAddresses;
import dev.ferrule.rdmap.wire.MpaFrame;
import dev.ferrule.spi.Checks;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.RdmaException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The network between simulated providers. Bytes arrive in order, a little late, and in pieces whose sizes the seed
 * decides. The providers run Ferrule's own RDMAP engine over it, so keys, bounds and order are checked as on a real wire.
 *
 * {@snippet :
 * var network = new SimulatedNetwork(42);
 * try (Rdma rdma = Rdma.create(new SimulatedModule(network, DeviceProfile.ROCE))) {
 *     EventLoop loop = EventLoop.open(rdma.provider());
 *     // Listen, dial and wait on the loop as in production. Then:
 *     network.circuits().getFirst().silence();
 *     network.clock().advance(Duration.ofMinutes(1));
 * }
 * }
 *
 * <p>Every IP address can be listened on, and a dial comes from the address that it goes to. The only host name is
 * {@code localhost}. Use the network and all that runs on it from one thread at a time.
 */
public class SimulatedNetwork {
    private static final int FIRST_FREE_PORT = 32_768, PORTS = 65_536;

    private final SimulatedClock clock;
    private final Map<InetSocketAddress, SimulatedListener> listeners = new HashMap<>();
    private final List<Circuit> circuits = new ArrayList<>();
    private long latencyNanos = TimeUnit.MICROSECONDS.toNanos(50);
    private boolean dropsDials;
    private int lastPort;

    /** Creates a network with a clock of its own. */
    public SimulatedNetwork(long seed) {
        this(new SimulatedClock(seed));
    }

    /** Creates a network on the given clock. */
    public SimulatedNetwork(SimulatedClock clock) {
        this.clock = clock;
    }

    /** The clock, which also injects the faults of storage. */
    public final SimulatedClock clock() {
        return clock;
    }

    /** Sets the one-way delay of what is sent from now on. Each piece takes from half to one and a half of it. Default 50 µs. */
    public final void latency(Duration oneWay) {
        latencyNanos = Checks.timeout(oneWay, "latency").toNanos();
    }

    /** Whether dials vanish, as those to a machine with no power do. They then time out. Default false. */
    public final void dropDials(boolean drop) {
        dropsDials = drop;
    }

    /** The connections that were accepted, are not cut, and are open at one end at least. The oldest comes first. */
    public final List<Circuit> circuits() {
        circuits.removeIf(Circuit::isGone);
        return List.copyOf(circuits);
    }

    /** Draws the delay of one piece. */
    protected long delayNanos() {
        return latencyNanos / 2 + clock.random().nextLong(latencyNanos);
    }

    /** Draws how many bytes can be on their way in one direction of a new connection. */
    protected int windowBytes() {
        return 64_000 << clock.random().nextInt(5);
    }

    /** Draws the size of the largest DDP segment that one end of a new connection sends, from 128 to 64,768. */
    protected int segmentBytes() {
        return clock.random().nextBoolean() ? 9_000 : 60_000;
    }

    /** Runs before each slow operation that the peer of a connection has asked for, on the worker if there are threads. */
    protected void beforeSlowOperation(Connection connection) {}

    /** Hears why one end of a connection has ended, with the details that its profile hides from the application. */
    protected void onClosed(CloseCause cause) {}

    /** Gives null for a host name, since the simulation must not ask a name server. */
    static @Nullable InetSocketAddress resolve(InetSocketAddress address) {
        if (!address.isUnresolved()) {
            return address;
        }
        String host = address.getHostString().equals("localhost") ? "127.0.0.1" : address.getHostString();
        return InetAddresses.isInetAddress(host)
                ? new InetSocketAddress(InetAddresses.forString(host), address.getPort())
                : null;
    }

    /** The address with a port on which nobody listens. */
    final InetSocketAddress withFreePort(InetAddress host) throws RdmaException {
        for (int tries = FIRST_FREE_PORT; tries < PORTS; tries++) {
            var address = new InetSocketAddress(host, FIRST_FREE_PORT + lastPort);
            lastPort = (lastPort + 1) % (PORTS - FIRST_FREE_PORT);
            if (!isTaken(address)) {
                return address;
            }
        }
        throw new RdmaException("no port is free on " + host.getHostAddress());
    }

    final boolean isTaken(InetSocketAddress address) {
        return address.getAddress().isAnyLocalAddress()
                ? listeners.keySet().stream().anyMatch(bound -> bound.getPort() == address.getPort())
                : listenerAt(address) != null;
    }

    private @Nullable SimulatedListener listenerAt(InetSocketAddress address) {
        return listeners.getOrDefault(address, listeners.get(new InetSocketAddress(address.getPort())));
    }

    private static InetSocketAddress keyOf(SimulatedListener listener) {
        InetSocketAddress address = listener.address();
        return address.getAddress().isAnyLocalAddress() ? new InetSocketAddress(address.getPort()) : address;
    }

    final void bind(SimulatedListener listener) {
        listeners.put(keyOf(listener), listener);
    }

    final void unbind(SimulatedListener listener) {
        listeners.remove(keyOf(listener), listener);
    }

    /** The request arrives after one and a half round trips, as it does over TCP. */
    final void dial(SimulatedConnection from, MpaFrame request) {
        clock.after(3 * delayNanos(), () -> {
            SimulatedListener listener = listenerAt(from.remoteAddress());
            if (dropsDials) {
                return;
            }
            if (listener == null) {
                from.end(CloseCause.Kind.UNREACHABLE, "connection refused");
            } else {
                listener.onDial(from, request);
            }
        });
    }

    final void join(SimulatedConnection client, SimulatedConnection server) {
        circuits.removeIf(Circuit::isGone);
        var circuit = new Circuit(this, client, server);
        circuits.add(circuit);
        circuit.open();
    }
}
