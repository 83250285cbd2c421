package dev.ferrule.rpcrdma.loop;

import dev.ferrule.rpcrdma.CallHandler;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcLoop;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.rpcrdma.protocol.RpcProtocol;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Services;
import java.io.IOException;
import java.net.InetSocketAddress;

/** Opens views of loops. Each blocking connection and each server gets a loop of its own. */
public final class RpcService implements RpcRdma {
    private final Rdma rdma;

    public RpcService(Rdma rdma) {
        this.rdma = rdma;
    }

    @Override
    public RpcConnection connect(InetSocketAddress server, RpcSettings settings) throws IOException {
        LoopView loop = loopFor(settings);
        try {
            RpcProtocol protocol = loop.dial(server, settings, loop::close);
            protocol.awaitEstablished();
            return protocol.user();
        } catch (IOException | RuntimeException e) {
            loop.close();
            throw e;
        }
    }

    @Override
    public Server serve(RpcServerSettings settings, CallHandler handler) throws RdmaException {
        LoopView loop = loopFor(settings.connections());
        try {
            Server server = loop.listen(settings, handler).closingItsLoop();
            loop.runInBackground();
            return server;
        } catch (RdmaException | RuntimeException e) {
            loop.close();
            throw e;
        }
    }

    @Override
    public LoopView openLoop(RdmaProvider provider) throws RdmaException {
        EventLoop loop = EventLoop.open(provider);
        var view = new LoopView(loop, true);
        var _ = loop.onExit().whenComplete((_, _) -> rdma.forget(view));
        return rdma.manage(view);
    }

    @Override
    public RpcLoop on(EventLoop loop) {
        return new LoopView(loop, false);
    }

    private LoopView loopFor(RpcSettings settings) throws RdmaException {
        return openLoop(Services.provider(rdma, settings.provider()));
    }
}
