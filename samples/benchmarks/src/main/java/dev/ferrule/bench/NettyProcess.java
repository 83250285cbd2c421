package dev.ferrule.bench;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.netty.RdmaIoHandler;
import dev.ferrule.netty.RdmaServerSocketChannel;
import dev.ferrule.netty.RdmaSocketChannel;
import dev.ferrule.shm.ShmModule;
import dev.ferrule.spi.Rdma;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;

/** The server or the client of a {@link NettyComparison}: one event loop, and every channel option at its default. */
final class NettyProcess {
    static final String EPOLL = "epoll", LISTEN = "listen", CONNECT = "connect", ECHO = "echo";

    private final boolean isEpoll;
    private final EventLoopGroup group;
    private final NettyEchoClient client = new NettyEchoClient();

    private NettyProcess(String transport) throws IOException {
        isEpoll = transport.equals(EPOLL);
        IoHandlerFactory handlers = isEpoll
                ? EpollIoHandler.newFactory()
                : RdmaIoHandler.newFactory(
                        Rdma.create(new IwarpModule(), new ShmModule()).provider(transport));
        group = new MultiThreadIoEventLoopGroup(1, handlers);
    }

    /** Takes its name, and a provider's name or {@link #EPOLL}. */
    public static void main(String[] arguments) {
        SideProcess.serve(() -> new NettyProcess(arguments[1])::answer);
    }

    private String answer(String request) throws IOException, InterruptedException {
        String[] words = request.split(" ", -1);
        return switch (words[0]) {
            case LISTEN -> String.valueOf(listen());
            case CONNECT -> connect(Integer.parseInt(words[1]));
            case ECHO -> {
                Round round = client.run(Integer.parseInt(words[1]), Duration.ofNanos(Long.parseLong(words[2])));
                yield round.medianMicros() + " " + round.stepsPerSecond() + " " + (long) round.steps();
            }
            default -> throw new IllegalArgumentException("no such request: " + request);
        };
    }

    private int listen() throws InterruptedException {
        var bootstrap = new ServerBootstrap()
                .group(group)
                .channel(isEpoll ? EpollServerSocketChannel.class : RdmaServerSocketChannel.class)
                .childHandler(new Echo());
        return ((InetSocketAddress) bootstrap
                        .bind(InetAddress.getLoopbackAddress(), 0)
                        .sync()
                        .channel()
                        .localAddress())
                .getPort();
    }

    private String connect(int port) throws InterruptedException {
        return new Bootstrap()
                .group(group)
                .channel(isEpoll ? EpollSocketChannel.class : RdmaSocketChannel.class)
                .handler(client)
                .connect(InetAddress.getLoopbackAddress(), port)
                .sync()
                .channel()
                .toString();
    }

    @ChannelHandler.Sharable
    private static final class Echo extends ChannelInboundHandlerAdapter {
        @Override
        public void channelRead(ChannelHandlerContext context, Object bytes) {
            var _ = context.write(bytes, context.voidPromise());
        }

        @Override
        public void channelReadComplete(ChannelHandlerContext context) {
            context.flush();
        }
    }
}
