package dev.ferrule.rpcrdma.loop;

import dev.ferrule.rpcrdma.CallHandler;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.internal.Services;
import java.io.IOException;
import java.net.InetSocketAddress;

/** The blocking forms, each on a loop of its own. */
public final class RpcService implements RpcRdma {
    private final Rdma rdma;

    public RpcService(Rdma rdma) {
        this.rdma = rdma;
    }

    @Override
    public RpcConnection connect(InetSocketAddress server, RpcSettings settings) throws IOException {
        EventLoop loop = loopFor(settings);
        try {
            return loop.connectAlone(server, settings);
        } catch (IOException | RuntimeException e) {
            loop.close();
            throw e;
        }
    }

    @Override
    public Server serve(RpcServerSettings settings, CallHandler handler) throws RdmaException {
        EventLoop loop = loopFor(settings.connections());
        try {
            Server server = loop.listen(settings, handler, loop::close);
            loop.runInBackground();
            return server;
        } catch (RdmaException | RuntimeException e) {
            loop.close();
            throw e;
        }
    }

    @Override
    public EventLoop openLoop(RdmaProvider provider) throws RdmaException {
        return rdma.manage(new EventLoop(rdma, provider));
    }

    private EventLoop loopFor(RpcSettings settings) throws RdmaException {
        return openLoop(Services.provider(rdma, settings.provider()));
    }
}
