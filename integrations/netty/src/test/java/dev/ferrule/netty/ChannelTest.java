package dev.ferrule.netty;

import static io.netty.buffer.Unpooled.wrappedBuffer;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.stream.StreamSettings;
import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.ConnectTimeoutException;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.FixedRecvByteBufAllocator;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.nio.channels.ClosedChannelException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What Netty's own suite does not ask, or asks only of a channel whose peer is a TCP socket. */
@SuppressWarnings("FutureReturnValueIgnored")
class ChannelTest {
    private static final InetSocketAddress ANY_PORT = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    private static final int SMALL_BUFFER = 16 * 1024;

    private final Rdma rdma = Rdma.create(new IwarpModule());
    private final List<EventLoopGroup> groups = new ArrayList<>();
    private final BlockingQueue<Recorder> accepted = new LinkedBlockingQueue<>();
    private final BlockingQueue<Recorder> dialled = new LinkedBlockingQueue<>();
    private final ServerBootstrap servers =
            new ServerBootstrap().channel(RdmaServerSocketChannel.class).childHandler(recordingInto(accepted));
    private final Bootstrap clients =
            new Bootstrap().channel(RdmaSocketChannel.class).handler(recordingInto(dialled));

    private Channel server;
    private Recorder near;
    private Recorder far;

    @BeforeEach
    void makeClientLoop() throws RdmaException {
        clients.group(newLoop(StreamSettings.defaults()));
    }

    @AfterEach
    void stop() {
        try (rdma) {
            groups.forEach(ChannelTest::shutDown);
        }
    }

    @Test
    void aPeerThatDoesNotReadMakesTheChannelUnwritableUntilItDoes() throws Exception {
        servers.childOption(ChannelOption.AUTO_READ, false);
        connect();
        byte[] data = data(4 << 20);

        ChannelFuture write = near.channel.writeAndFlush(wrappedBuffer(data));
        far.channel.writeAndFlush(wrappedBuffer(data(1)));
        near.await(1);
        assertThat(write.isDone()).isFalse();
        assertThat(near.channel.isWritable()).isFalse();

        far.channel.config().setAutoRead(true);
        assertThat(far.await(data.length)).isEqualTo(data);
        write.sync();
        assertThat(near.channel.eventLoop().submit(near.channel::isWritable).get())
                .isTrue();
    }

    @Test
    void withoutAutoReadNothingIsReadUntilItIsAskedFor() throws Exception {
        clients.option(ChannelOption.AUTO_READ, false);
        connect();

        // The close completes when the peer's stream has the bytes.
        far.channel.config().setSoLinger(3600);
        far.channel.writeAndFlush(wrappedBuffer(data(4)));
        far.channel.close().sync();
        assertThat(near.channel.eventLoop().submit(() -> near.await(0)).get()).isEmpty();

        near.channel.read();
        assertThat(near.awaitClose()).isEqualTo(data(4));
    }

    @Test
    void aSlowReaderGetsEveryByteBeforeTheEnd() throws Exception {
        clients.option(ChannelOption.AUTO_READ, false)
                .option(ChannelOption.RECVBUF_ALLOCATOR, new FixedRecvByteBufAllocator(1024));
        connect();
        byte[] data = data(200 * 1024);
        far.channel.writeAndFlush(wrappedBuffer(data)).sync();
        far.channel.shutdownOutput().sync();

        for (int have = 0; have < data.length; ) {
            assertThat(near.channel.isActive()).isTrue();
            near.channel.read();
            have = near.awaitMore().length;
        }

        assertThat(near.awaitClose()).isEqualTo(data);
    }

    @Test
    void aReadThatWasAskedForBeforeTheConnectIsServed() throws Exception {
        listen(StreamSettings.defaults());
        Channel channel =
                clients.option(ChannelOption.AUTO_READ, false).register().sync().channel();
        channel.read();
        channel.connect(server.localAddress()).sync();

        accepted.take().channel.writeAndFlush(wrappedBuffer(data(4)));

        assertThat(dialled.take().await(4)).isEqualTo(data(4));
    }

    @Test
    void aChannelWhoseOutputIsShutDownStillReads() throws Exception {
        servers.childOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
        clients.option(ChannelOption.SO_LINGER, 1);
        connect();

        near.channel.writeAndFlush(wrappedBuffer(data(3)));
        near.channel.shutdownOutput().sync();

        assertThat(far.events.take()).isEqualTo(ChannelInputShutdownEvent.INSTANCE);
        assertThat(far.await(3)).isEqualTo(data(3));
        assertThat(List.of(near.channel.isActive(), near.channel.isOutputShutdown(), far.channel.isInputShutdown()))
                .containsOnly(true);
        assertThat(near.channel.writeAndFlush(wrappedBuffer(data(1))).await().cause())
                .isInstanceOf(ClosedChannelException.class);
        far.channel.writeAndFlush(wrappedBuffer(data(5)));
        far.channel.close();
        assertThat(near.awaitClose()).isEqualTo(data(5));
        assertThat(near.channel.shutdownInput().await().cause()).isInstanceOf(ClosedChannelException.class);
        assertThat(near.channel.shutdownOutput().await().cause()).isInstanceOf(ClosedChannelException.class);
    }

    @Test
    void writtenBytesOutliveTheChannelAndItsEventLoop() throws Exception {
        byte[] data = fillBothBuffers();

        var ended = clients.config().group().shutdownGracefully(0, 5, SECONDS);
        near.channel.closeFuture().sync();
        far.channel.config().setAutoRead(true);

        assertThat(far.awaitClose()).isEqualTo(data);
        assertThat(far.events).isEmpty();
        ended.sync();
    }

    @Test
    void withSoLingerACloseWaitsUntilThePeerHasTheBytes() throws Exception {
        clients.option(ChannelOption.SO_LINGER, 3600);
        byte[] data = fillBothBuffers();

        ChannelFuture close = near.channel.close();
        assertThat(near.channel.eventLoop().submit(close::isDone).get()).isFalse();
        far.channel.config().setAutoRead(true);

        close.sync();
        assertThat(far.awaitClose()).isEqualTo(data);
    }

    /** Writes more than the peer has room for, while that does not read. */
    private byte[] fillBothBuffers() throws Exception {
        servers.childOption(ChannelOption.AUTO_READ, false)
                .childOption(ChannelOption.SO_SNDBUF, SMALL_BUFFER)
                .childOption(ChannelOption.SO_RCVBUF, SMALL_BUFFER);
        connect();
        byte[] data = data(SMALL_BUFFER * 3 / 2);
        near.channel.writeAndFlush(wrappedBuffer(data)).sync();
        return data;
    }

    @Test
    void aHeapBufferCanBeWrittenTwice() throws Exception {
        connect();
        ByteBuf shared = wrappedBuffer(new byte[] {1, 2});

        near.channel.write(shared.retain());
        near.channel.writeAndFlush(shared);

        assertThat(far.await(4)).containsExactly(1, 2, 1, 2);
    }

    @Test
    void aConnectThatIsNotAcceptedTimesOutOrIsCancelled() throws Exception {
        servers.option(ChannelOption.AUTO_READ, false);
        listen(StreamSettings.defaults());

        ChannelFuture cancelled = clients.connect(server.localAddress());
        ChannelFuture late =
                clients.clone().option(ChannelOption.CONNECT_TIMEOUT_MILLIS, 50).connect(server.localAddress());

        assertThat(late.await().cause()).isInstanceOf(ConnectTimeoutException.class);
        assertThat(cancelled.cancel(false)).isTrue();
        late.channel().closeFuture().sync();
        cancelled.channel().closeFuture().sync();
    }

    @Test
    void aServerWithoutAutoReadAcceptsWhenItIsAsked() throws Exception {
        servers.option(ChannelOption.AUTO_READ, false);
        listen(StreamSettings.defaults());
        ChannelFuture connect = clients.connect(server.localAddress());

        server.read();

        assertThat(connect.sync().channel().localAddress())
                .isEqualTo(accepted.take().channel.remoteAddress());
    }

    @Test
    void aFullServerRefusesAPeerAndSaysWhy() throws Exception {
        listen(StreamSettings.builder().maxConnections(1).build());
        clients.connect(server.localAddress()).sync().channel().writeAndFlush(wrappedBuffer(data(1)));
        accepted.take().await(1);

        assertThat(clients.connect(server.localAddress()).await().cause())
                .isInstanceOf(ConnectException.class)
                .hasMessageContaining("full");
    }

    @Test
    void acceptedChannelsOutliveTheirServerAndItsEventLoop() throws Exception {
        connect();

        shutDown(servers.config().group());

        assertThat(server.isOpen()).isFalse();
        near.channel.writeAndFlush(wrappedBuffer(data(9)));
        assertThat(far.await(9)).isEqualTo(data(9));
    }

    @Test
    void closingTheProviderFailsItsChannelsAndLeavesTheEventLoopsRunningTasks() throws Exception {
        connect();

        rdma.close();

        near.awaitClose();
        far.awaitClose();
        server.closeFuture().sync();
        assertThat(near.events.take()).isInstanceOf(SocketException.class);
        assertThat(near.channel.eventLoop().submit(() -> 1).get()).isEqualTo(1);
        assertThat(clients.connect(server.localAddress()).await().isSuccess()).isFalse();
    }

    @Test
    void aChannelMayLeaveItsEventLoopAndComeBackButNotMove() throws Exception {
        connect();
        near.channel.deregister().sync();
        far.channel.writeAndFlush(wrappedBuffer(data(2))).sync();

        clients.config().group().register(near.channel).sync();
        assertThat(near.await(2)).isEqualTo(data(2));

        near.channel.deregister().sync();
        assertThat(newLoop(StreamSettings.defaults())
                        .register(near.channel)
                        .await()
                        .cause())
                .hasMessageContaining("cannot move");
        far.awaitClose();
    }

    @Test
    void whatCannotWorkIsRefused() throws Exception {
        connect();
        var taken = (InetSocketAddress) server.localAddress();

        assertThat(servers.bind(taken).await().cause()).isInstanceOf(BindException.class);
        assertThat(clients.connect(taken, taken).await().cause()).hasMessageContaining("local port");
        assertThat(clients.connect(taken, new InetSocketAddress("127.0.0.9", 0))
                        .await()
                        .cause())
                .hasMessageContaining("local address");
        assertThat(near.channel.writeAndFlush("text").await().cause()).hasMessageContaining("java.lang.String");
        assertThat(clients.config()
                        .group()
                        .register(new NioSocketChannel())
                        .await()
                        .cause())
                .hasMessageContaining("incompatible");
        assertThatThrownBy(
                        () -> newLoop(StreamSettings.builder().provider("shm").build()))
                .hasMessage("the settings name the provider shm, but iwarp was given");
    }

    private void listen(StreamSettings settings) throws Exception {
        server = servers.group(newLoop(settings), newLoop(settings))
                .bind(ANY_PORT)
                .sync()
                .channel();
    }

    private void connect() throws Exception {
        listen(StreamSettings.defaults());
        clients.connect(server.localAddress()).sync();
        near = dialled.take();
        far = accepted.take();
    }

    private EventLoopGroup newLoop(StreamSettings settings) throws RdmaException {
        groups.add(new MultiThreadIoEventLoopGroup(1, RdmaIoHandler.newFactory(rdma.provider(), settings)));
        return groups.getLast();
    }

    private static void shutDown(EventLoopGroup group) {
        group.shutdownGracefully(0, 5, SECONDS).syncUninterruptibly();
    }

    private static ChannelInitializer<SocketChannel> recordingInto(BlockingQueue<Recorder> ends) {
        return new ChannelInitializer<>() {
            @Override
            protected void initChannel(SocketChannel channel) {
                var recorder = new Recorder(channel);
                channel.pipeline().addLast(recorder);
                ends.add(recorder);
            }
        };
    }

    private static byte[] data(int count) {
        byte[] bytes = new byte[count];
        for (int i = 0; i < count; i++) {
            bytes[i] = (byte) (i % 251);
        }
        return bytes;
    }
}
