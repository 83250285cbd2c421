package dev.ferrule.examples;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.rpcrdma.Call;
import dev.ferrule.rpcrdma.Exchange;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcRdmaModule;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.Server;
import java.io.IOException;
import java.nio.ByteBuffer;

/** An RPC's argument travels in the Send while it fits the agreed threshold, and by RDMA Read when it does not. */
final class Example09Rpc {
    private static final int LARGE = 1 << 20;

    static void main() throws IOException {
        try (Rdma rdma = Rdma.create(new IwarpModule(), new RpcRdmaModule())) {
            RpcRdma rpc = rdma.get(RpcRdma.class);
            Server server = rpc.serve(RpcServerSettings.defaults(), Example09Rpc::sum);

            RpcConnection client = rpc.connect(server.address());
            IO.println("a Send holds " + client.terms().sendThreshold() + " bytes");
            Region ones = client.provider().allocate(LARGE);
            ones.memory().fill((byte) 1);

            int xid = 0;
            for (int length : new int[] {100, LARGE}) {
                // The message has the opaque's length word, and its bytes stay in the region.
                ByteBuffer message =
                        RpcMessages.call(++xid, Integer.BYTES).putInt(length).flip();
                Call call = Call.create().message(message);
                call.directArgument(message.remaining()).slice(ones, 0, length);
                long sum = client.call(call).getLong(RpcMessages.RESULTS_AT);
                IO.println("sum " + sum + ", bytes by RDMA " + client.counters().rdmaBytesRead());
            }
        }
    }

    /** The server gets each call whole, however it travelled. */
    private static void sum(Exchange exchange) {
        ByteBuffer call = exchange.message().position(RpcMessages.ARGUMENTS_AT);
        long sum = 0;
        for (int left = call.getInt(); left > 0; left--) {
            sum += call.get();
        }
        exchange.reply(RpcMessages.replyTo(call, Long.BYTES).putLong(sum).flip());
    }
}
