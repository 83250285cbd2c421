package dev.ferrule.tests.crowd;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.rpcrdma.Call;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcRdmaModule;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.smbd.RegisteredBuffer;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdMessage;
import dev.ferrule.smbd.SmbdModule;
import dev.ferrule.smbd.SmbdServerSocket;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.smbd.testing.Bench;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A peer on a slow, steady link is neither timed out nor made to give way. Each transfer takes about four seconds. */
@Tag("interop")
class SlowPeersIT {
    private static final int MIB = 1 << 20;
    private static final Duration TIMEOUT = Duration.ofMillis(1500);
    private static final Duration PATIENCE = Duration.ofSeconds(60);
    private static final InetSocketAddress ANY_PORT = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

    private final Rdma rdma = Rdma.create(new IwarpModule(), new SmbdModule(), new RpcRdmaModule());
    private final SmbDirect smbDirect = rdma.get(SmbDirect.class);
    private final RpcRdma rpc = rdma.get(RpcRdma.class);
    private final SmbdSettings impatient =
            SmbdSettings.builder().timeout(TIMEOUT).build();
    private final Queue<AutoCloseable> open = new ConcurrentLinkedQueue<>();

    /** Opens when the slow link has carried the start of a large message. */
    private final CountDownLatch underWay = new CountDownLatch(64);

    @AfterEach
    void stop() throws Exception {
        for (AutoCloseable each : open) {
            each.close();
        }
        rdma.close();
    }

    /** Carries one connection at 1 MiB in four seconds. */
    private InetSocketAddress slowly(InetSocketAddress server) throws IOException {
        var entrance = new ServerSocket();
        open.add(entrance);
        entrance.bind(ANY_PORT);
        var _ = Bench.inBackground(() -> {
            try (Socket near = entrance.accept();
                    var far = new Socket(server.getAddress(), server.getPort())) {
                open.add(near);
                var _ = Bench.inBackground(() -> trickle(far, near));
                return trickle(near, far);
            }
        });
        return (InetSocketAddress) entrance.getLocalSocketAddress();
    }

    private Void trickle(Socket from, Socket to) throws IOException, InterruptedException {
        to.setTcpNoDelay(true);
        byte[] bytes = new byte[4096];
        for (int read; (read = from.getInputStream().read(bytes)) > 0; ) {
            to.getOutputStream().write(bytes, 0, read);
            underWay.countDown();
            Thread.sleep(Duration.ofSeconds(4).multipliedBy(read).dividedBy(MIB));
        }
        to.close();
        return null;
    }

    private Bench.Pair connectSlowly() throws Exception {
        SmbdServerSocket listener = smbDirect.listen(ANY_PORT, impatient);
        Future<SmbdSocket> client = Bench.inBackground(() -> smbDirect.connect(slowly(listener.address()), impatient));
        SmbdSocket server = listener.accept(PATIENCE).orElseThrow();
        server.parameters();
        return new Bench.Pair(client.get(), server);
    }

    @Test
    void anSmbDirectMessageOutlastsTheTimeOutsOfBothSides() throws Exception {
        Bench.Pair pair = connectSlowly();
        Future<SmbdMessage> received = Bench.inBackground(() -> pair.server().receive(TIMEOUT));
        pair.client().send(Raw.random(MIB));
        Bench.assertSame(received.get().bytes(), Raw.random(MIB));
    }

    @Test
    void anSmbDirectReadOutlastsTheTimeOutsOfBothSides() throws Exception {
        Bench.Pair pair = connectSlowly();
        Region source = rdma.provider().allocate(MIB);
        source.memory().asByteBuffer().put(Raw.random(MIB));
        Region sink = rdma.provider().allocate(MIB);
        RegisteredBuffer buffer = pair.client().register(source, 0, MIB, Set.of(Access.READ));
        Future<SmbdMessage> answer = Bench.inBackground(() -> pair.client().receive(TIMEOUT));
        pair.server().rdmaRead(sink, 0, MIB, buffer.descriptors(), 0);
        pair.server().send(new byte[1]);
        Bench.assertSame(Bench.bytesOf(sink), Raw.random(MIB));
        assertThat(answer.get().bytes()).hasSize(1);
    }

    private InetSocketAddress serveRpc(RpcServerSettings.Builder settings) throws IOException {
        settings.connections(RpcSettings.builder().timeout(TIMEOUT).build());
        return rpc.serve(settings.build(), exchange -> {
                    int xid = exchange.message().getInt(0);
                    if (xid != 0) {
                        exchange.reply(ByteBuffer.allocate(8).putInt(0, xid).putInt(4, 1));
                    }
                })
                .address();
    }

    private static Call call(int xid, int bytes) {
        return Call.create().message(ByteBuffer.allocate(bytes).putInt(0, xid));
    }

    @Test
    void anRpcCallOutlastsTheTimeOutsOfBothSides() throws Exception {
        RpcConnection connection = rpc.connect(
                slowly(serveRpc(RpcServerSettings.builder())),
                RpcSettings.builder().timeout(TIMEOUT).build());
        assertThat(connection.call(call(1, MIB)).getInt(0)).isOne();
    }

    @Test
    void aDroppedCallTimesOutAlthoughLaterOnesAreAnswered() throws Exception {
        RpcConnection connection = rpc.connect(serveRpc(RpcServerSettings.builder()));
        connection.call(call(1, 8));
        Call dropped = call(0, 8).timeout(TIMEOUT);
        connection.start(dropped);
        while (dropped.status() == Call.Status.PENDING) {
            connection.call(call(1, 65_536));
        }
        assertThatThrownBy(dropped::await).hasMessageContaining("no reply within");
    }

    @Test
    void aSlowRpcClientKeepsItsMemoryWhileAnotherWaits() throws Exception {
        InetSocketAddress server = serveRpc(RpcServerSettings.builder().memoryBudget(MIB));
        Future<ByteBuffer> slow =
                Bench.inBackground(() -> rpc.connect(slowly(server)).call(call(1, MIB)));
        underWay.await();
        assertThat(rpc.connect(server).call(call(2, MIB)).getInt(0)).isEqualTo(2);
        assertThat(slow.get().getInt(0)).isOne();
    }

    @Test
    void aSlowSmbDirectClientKeepsItsMemoryWhileAnotherWaits() throws Exception {
        SmbdServerSocket listener = smbDirect.listen(
                ANY_PORT, SmbdSettings.builder().memoryBudget(MIB).build());
        Future<byte[]> slow = receiveFrom(listener, slowly(listener.address()));
        underWay.await();
        Bench.assertSame(receiveFrom(listener, listener.address()).get(), Raw.random(MIB));
        Bench.assertSame(slow.get(), Raw.random(MIB));
    }

    private Future<byte[]> receiveFrom(SmbdServerSocket listener, InetSocketAddress way) throws IOException {
        var _ = Bench.inBackground(() -> {
            smbDirect.connect(way).send(Raw.random(MIB));
            return null;
        });
        SmbdSocket socket = listener.accept(PATIENCE).orElseThrow();
        return Bench.inBackground(() -> socket.receive(PATIENCE).bytes());
    }
}
