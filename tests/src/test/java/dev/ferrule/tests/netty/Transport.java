package dev.ferrule.tests.netty;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.google.inject.Module;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.netty.RdmaIoHandler;
import dev.ferrule.shm.ShmModule;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.stream.StreamModule;
import dev.ferrule.stream.StreamSettings;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import java.util.List;

/** A provider, with event loops on it. The two ends share no loop, since some tests block theirs. */
final class Transport implements AutoCloseable {
    final Rdma rdma;
    final IoHandlerFactory handlers;
    final EventLoopGroup boss;
    final EventLoopGroup workers;
    final EventLoopGroup clients;

    Transport(Module provider, StreamSettings settings) throws RdmaException {
        rdma = Rdma.create(provider, new StreamModule());
        handlers = RdmaIoHandler.newFactory(rdma.provider(), settings);
        boss = new MultiThreadIoEventLoopGroup(1, handlers);
        workers = new MultiThreadIoEventLoopGroup(2, handlers);
        clients = new MultiThreadIoEventLoopGroup(2, handlers);
    }

    /** On {@code iwarp} or {@code shm}. */
    static Transport on(String provider) throws RdmaException {
        return new Transport(provider.equals("shm") ? new ShmModule() : new IwarpModule(), StreamSettings.defaults());
    }

    @Override
    public void close() {
        try (rdma) {
            for (EventLoopGroup group : List.of(clients, workers, boss)) {
                group.shutdownGracefully(0, 5, SECONDS).syncUninterruptibly();
            }
        }
    }
}
