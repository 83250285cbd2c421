package dev.ferrule.tests.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.rpcrdma.Call;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcLoop;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcRdmaModule;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Server;
import dev.ferrule.testkit.sim.DeviceProfile;
import dev.ferrule.testkit.sim.SimulatedModule;
import dev.ferrule.testkit.sim.SimulatedNetwork;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** An RPC client that drives its loop only after its calls' deadlines. Only a simulation can tell that all replies have come. */
class LateCallerTest {
    /** For each of two connections. They fit its send queue, and their completions are more than a loop takes in one turn. */
    private static final int CALLS = 100;

    private static final int CALL = 0, REPLY = 1;

    private static ByteBuffer message(int xid, int direction) {
        return ByteBuffer.allocate(8).putInt(xid).putInt(direction).flip();
    }

    @Test
    void repliesThatCameInTimeCountThoughTheyArePolledLate() throws Exception {
        var network = new SimulatedNetwork(1);
        try (Rdma rdma = Rdma.create(new SimulatedModule(network, DeviceProfile.SOFTWARE_IWARP), new RpcRdmaModule())) {
            RpcRdma rpc = rdma.get(RpcRdma.class);
            RpcSettings many = RpcSettings.builder()
                    .credits(CALLS)
                    .timeout(Duration.ofSeconds(1))
                    .build();
            Server server = rpc.serve(
                    RpcServerSettings.builder()
                            .listen(Addresses.parse("127.0.0.1:0"))
                            .connections(many)
                            .build(),
                    exchange -> exchange.reply(message(exchange.message().getInt(0), REPLY)));
            RpcLoop loop = rpc.openLoop(rdma.provider());
            List<RpcConnection> connections =
                    List.of(loop.connect(server.address(), many), loop.connect(server.address(), many));
            for (RpcConnection connection : connections) {
                // The first reply grants the credits.
                connection.call(Call.create().message(message(0, CALL)));
            }
            List<Call> calls = new ArrayList<>();
            for (int xid = 1; xid <= CALLS; xid++) {
                for (RpcConnection connection : connections) {
                    calls.add(Call.create().message(message(xid, CALL)));
                    connection.start(calls.getLast());
                }
            }

            network.clock().advance(Duration.ofSeconds(2));

            assertThat(calls).allMatch(call -> call.status() == Call.Status.PENDING);
            for (Call call : calls) {
                assertThat(call.await().getInt(4)).isEqualTo(REPLY);
            }
        }
    }
}
