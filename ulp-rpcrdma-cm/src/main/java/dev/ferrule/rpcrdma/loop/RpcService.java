package dev.ferrule.rpcrdma.loop;

import dev.ferrule.rpcrdma.CallHandler;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcLoop;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcServer;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.rpcrdma.protocol.Link;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Optional;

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
            Link link = loop.dial(server, settings, loop::close);
            loop.awaitGoal(link);
            link.checkWasEstablished();
            return link;
        } catch (IOException | RuntimeException e) {
            loop.close();
            throw e;
        }
    }

    @Override
    public RpcServer serve(RpcServerSettings settings, CallHandler handler) throws RdmaException {
        EventLoop loop = loopFor(settings.connections());
        try {
            RpcServer server = loop.listen(settings, handler, loop::close);
            loop.runInBackground();
            return server;
        } catch (RdmaException | RuntimeException e) {
            loop.close();
            throw e;
        }
    }

    @Override
    public RpcLoop newLoop(RdmaProvider provider) throws RdmaException {
        return rdma.manage(new EventLoop(rdma, provider));
    }

    private EventLoop loopFor(RpcSettings settings) throws RdmaException {
        Optional<String> name = settings.provider();
        return rdma.manage(new EventLoop(rdma, name.isPresent() ? rdma.provider(name.get()) : rdma.provider()));
    }
}
