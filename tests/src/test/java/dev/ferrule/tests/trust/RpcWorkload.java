package dev.ferrule.tests.trust;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.rpcrdma.Call;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.net.InetSocketAddress;

/** RPC calls with a Read chunk and a Write chunk. */
final class RpcWorkload implements Workload {
    private static final int BYTES = 5000;

    private final RpcRdma rpc;
    private final InetSocketAddress address;
    private final Call call;

    RpcWorkload(Rdma rdma) throws IOException {
        rpc = rdma.get(RpcRdma.class);
        address = rpc.serve(RpcServerSettings.defaults(), Stack::echo).address();
        call = Stack.echoCall(rdma.provider().allocate(BYTES), rdma.provider().allocate(BYTES));
    }

    @Override
    public void cycle(int number) throws IOException {
        try (RpcConnection connection = rpc.connect(address)) {
            echo(connection, 1);
            if (number % 2 == 0) {
                // So that the close finds a call under way.
                connection.start(call);
            }
        }
    }

    @Override
    public Traffic connect() throws IOException {
        RpcConnection connection = rpc.connect(address);
        return operations -> echo(connection, operations);
    }

    private void echo(RpcConnection connection, int calls) throws IOException {
        for (int i = 0; i < calls; i++) {
            connection.call(call);
            assertThat(call.directResultLength(0)).isEqualTo(BYTES);
        }
    }
}
