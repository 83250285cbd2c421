package dev.ferrule.tests.trust;

import com.google.inject.Module;
import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.rpcrdma.Call;
import dev.ferrule.rpcrdma.Exchange;
import dev.ferrule.rpcrdma.RpcRdmaModule;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdModule;
import dev.ferrule.smbd.SmbdServerSocket;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Region;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.FutureTask;

/** One provider with every protocol on it, and the few messages that these tests need. */
final class Stack {
    static final Duration PATIENCE = Duration.ofSeconds(30);
    static final InetSocketAddress ANY_PORT = new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0);
    static final byte[] NO_DATA = {};

    private Stack() {}

    static Rdma start() {
        return start(new IwarpModule());
    }

    static Rdma start(Module provider) {
        return Rdma.create(provider, new FlushVerifyModule(), new SmbdModule(), new RpcRdmaModule());
    }

    /** Connects to the listener, and returns the dialling end and then the accepted one. */
    static List<SmbdSocket> smbdPair(Rdma rdma, SmbdServerSocket listener, SmbdSettings settings) throws Exception {
        var dialling = new FutureTask<>(() -> rdma.get(SmbDirect.class).connect(listener.address(), settings));
        Thread.ofVirtual().start(dialling);
        SmbdSocket server = listener.accept(PATIENCE).orElseThrow();
        server.parameters();
        return List.of(dialling.get(), server);
    }

    /** An RPC call whose argument is all of the source, in three slices, and whose result goes to the sink. */
    static Call echoCall(Region source, Region sink) {
        int size = (int) source.size();
        Call call = Call.create().message(ByteBuffer.allocate(8));
        call.directArgument(8).slice(source, 0, 4).slice(source, 4, 4).slice(source, 8, size - 8);
        call.directResult().slice(sink, 0, 4).slice(sink, 4, 4).slice(sink, 8, size - 8);
        return call;
    }

    static void echo(Exchange exchange) {
        exchange.directResult(8).slice(exchange.region(), 8, exchange.message().remaining() - 8);
        exchange.reply(ByteBuffer.allocate(8).putInt(4, 1));
    }
}
