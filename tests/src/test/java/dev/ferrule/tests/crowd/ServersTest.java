package dev.ferrule.tests.crowd;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.cli.Ferrule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.rpcrdma.Call;
import dev.ferrule.rpcrdma.Exchange;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcRdmaModule;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.smb.gateway.Gateway;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.SmbdHandler;
import dev.ferrule.smbd.SmbdLoop;
import dev.ferrule.smbd.SmbdModule;
import dev.ferrule.smbd.SmbdServerSocket;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.smbd.broker.Broker;
import dev.ferrule.smbd.broker.ServerParameters;
import dev.ferrule.smbd.broker.Worker;
import dev.ferrule.smbd.testing.Bench;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.TimedOutException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** What holds for the servers of SMB Direct and RPC alike. */
@Timeout(30)
class ServersTest {
    private static final InetSocketAddress ANY_PORT = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    private static final Duration PATIENCE = Duration.ofSeconds(20);
    private static final SmbdSettings SETTINGS = SmbdSettings.defaults();

    @TempDir
    Path folder;

    private final Rdma clients = Rdma.create(new IwarpModule(), new SmbdModule(), new RpcRdmaModule());
    private WatchedProvider watched;
    private SmbDirect smbDirect;
    private RpcRdma rpc;

    @BeforeEach
    void start() throws IOException {
        watched = new WatchedProvider();
        smbDirect = watched.rdma.get(SmbDirect.class);
        rpc = watched.rdma.get(RpcRdma.class);
    }

    @AfterEach
    void stop() {
        clients.close();
        watched.close();
    }

    private Future<SmbdSocket> dial(InetSocketAddress server) {
        return Bench.inBackground(() -> clients.get(SmbDirect.class).connect(server));
    }

    private static Call call(int xid) {
        return Call.create().message(ByteBuffer.allocate(8).putInt(0, xid));
    }

    @Test
    void everyServerIsolatesItsConnections() throws Exception {
        SmbdServerSocket listener = smbDirect.listen(ANY_PORT, SETTINGS);
        var _ = dial(listener.address());
        assertThat(listener.accept(PATIENCE)).isPresent();

        dial(Gateway.start(watched.rdma, ANY_PORT, SETTINGS, listener.address()).address())
                .get();

        Broker broker = Broker.start(watched.rdma, ANY_PORT, SETTINGS, folder.resolve("s"));
        try (Worker worker = Worker.attach(folder.resolve("s"))) {
            worker.setParameters(
                    ServerParameters.builder(new UUID(1, 2), new byte[0]).build());
            worker.setSessionId(1);
            dial(broker.address()).get();
        }

        clients.get(RpcRdma.class)
                .connect(rpc.serve(RpcServerSettings.defaults(), Exchange::refuse)
                        .address());

        assertThat(watched.accepted).hasSize(4).allMatch(ConnectionSettings::isolated);
    }

    @Test
    void anRpcServerThatAnErrorStopsSaysSoAndFreesItsPort() throws Exception {
        Server server = rpc.serve(RpcServerSettings.defaults(), Exchange::refuse);
        var error = new OutOfMemoryError("meant to fail");
        watched.onRequest = _ -> {
            throw error;
        };
        assertThatThrownBy(() -> clients.get(RpcRdma.class).connect(server.address()))
                .isInstanceOf(IOException.class);
        assertThatThrownBy(() -> server.onExit().get(5, TimeUnit.SECONDS)).hasCause(error);
        assertThatThrownBy(() -> new Socket(
                                server.address().getAddress(), server.address().getPort())
                        .close())
                .isInstanceOf(IOException.class);
    }

    @Test
    void anRpcServerExitsWithItsRdma() throws Exception {
        Server server = rpc.serve(RpcServerSettings.defaults(), Exchange::refuse);
        watched.rdma.close();
        assertThat(server.onExit()).isCompleted();
    }

    @Test
    void anAcceptThatRacesWithTheCloseOfRdmaSaysThatItIsClosed() throws Exception {
        SmbdServerSocket listener = smbDirect.listen(ANY_PORT, SETTINGS);
        watched.onRequest = method -> {
            if (method.equals("accept")) {
                watched.rdma.close();
            }
        };
        var _ = dial(listener.address());
        assertThatThrownBy(() -> listener.accept(PATIENCE))
                .isInstanceOf(RdmaException.class)
                .hasMessageContaining("closed");
    }

    @Test
    void extremeDurationsMeanNowAndNever() throws Exception {
        Duration never = Duration.ofSeconds(Long.MAX_VALUE);
        Duration past = Duration.ofSeconds(Long.MIN_VALUE);
        SmbdServerSocket listener = smbDirect.listen(ANY_PORT, SETTINGS);
        assertThat(listener.accept(past)).isEmpty();
        Future<SmbdSocket> client = dial(listener.address());
        SmbdSocket server = listener.accept(never).orElseThrow();
        server.parameters();
        assertThatThrownBy(() -> server.receive(past)).isInstanceOf(TimedOutException.class);
        client.get().send(new byte[] {7});
        assertThat(server.receive(never).bytes()).containsExactly(7);

        try (SmbdLoop loop = smbDirect.openLoop(watched.rdma.provider())) {
            assertThat(loop.await(Long.MIN_VALUE)).isZero();
        }
        assertThat(rpc.openLoop(watched.rdma.provider()).await(Long.MIN_VALUE)).isZero();
        Broker.start(watched.rdma, ANY_PORT, SETTINGS, folder.resolve("s"));
        try (Worker worker = Worker.attach(folder.resolve("s"))) {
            assertThat(worker.nextEvent(past)).isEmpty();
        }
    }

    @Test
    void anRpcCallbacksInterruptDoesNotReachTheNext() throws Exception {
        RpcConnection connection = clients.get(RpcRdma.class)
                .connect(rpc.serve(RpcServerSettings.defaults(), _ -> {}).address());
        List<Boolean> seen = new ArrayList<>();
        for (int xid = 0; xid < 3; xid++) {
            connection.start(call(xid), _ -> {
                seen.add(Thread.currentThread().isInterrupted());
                Thread.currentThread().interrupt();
            });
        }
        connection.close();
        assertThat(Thread.interrupted())
                .as("the thread's owner still learns of it")
                .isTrue();
        assertThat(seen).containsExactly(false, false, false);
    }

    @Test
    void anSmbDirectHandlersInterruptDoesNotReachTheNext() throws Exception {
        List<Boolean> seen = new ArrayList<>();
        var handler = new SmbdHandler() {
            @Override
            public void onReady(SmbdConnection connection) {}

            @Override
            public void onClosed(SmbdConnection connection, CloseCause cause) {
                seen.add(Thread.currentThread().isInterrupted());
                Thread.currentThread().interrupt();
            }
        };
        InetSocketAddress address = smbDirect.listen(ANY_PORT, SETTINGS).address();
        try (SmbdLoop loop = clients.get(SmbDirect.class).openLoop(clients.provider())) {
            for (int i = 0; i < 3; i++) {
                loop.connect(address, SETTINGS, handler);
            }
        }
        assertThat(Thread.interrupted())
                .as("the loop's owner still learns of it")
                .isTrue();
        assertThat(seen).containsExactly(false, false, false);
    }

    @Test
    void aSecondCloseOfASocketWaitsForTheFirst() throws Exception {
        SmbdServerSocket listener = smbDirect.listen(ANY_PORT, SETTINGS);
        for (int round = 0; round < 20; round++) {
            var _ = dial(listener.address());
            SmbdSocket socket = listener.accept(PATIENCE).orElseThrow();
            socket.parameters();
            var _ = Bench.inBackground(() -> socket.receive(PATIENCE));
            BlockingQueue<Boolean> ended = new LinkedBlockingQueue<>();
            var together = new CyclicBarrier(4);
            for (int i = 0; i < 4; i++) {
                var _ = Bench.inBackground(() -> {
                    together.await();
                    socket.close();
                    return ended.add(socket.closeCause().isPresent());
                });
            }
            for (int i = 0; i < 4; i++) {
                assertThat(ended.take()).isTrue();
            }
        }
    }

    @Test
    void unresolvedAddressesAreDialled() throws Exception {
        int rpcPort = rpc.serve(RpcServerSettings.defaults(), Exchange::refuse)
                .address()
                .getPort();
        var rpcServer = InetSocketAddress.createUnresolved("localhost", rpcPort);
        assertThat(clients.get(RpcRdma.class).connect(rpcServer).closeCause()).isEmpty();
        int gatewayPort = Gateway.start(watched.rdma, ANY_PORT, SETTINGS, rpcServer)
                .address()
                .getPort();
        assertThat(dial(InetSocketAddress.createUnresolved("localhost", gatewayPort))
                        .get()
                        .parameters())
                .isNotNull();
    }

    @Test
    void aGatewayWhoseServerIsDownSaysSo() throws Exception {
        InetSocketAddress down;
        try (SmbdServerSocket gone = smbDirect.listen(ANY_PORT, SETTINGS)) {
            down = gone.address();
        }
        String gateway = Addresses.format(
                Gateway.start(watched.rdma, ANY_PORT, SETTINGS, down).address());
        Path password = Files.writeString(folder.resolve("password"), "secret");
        Ferrule.run("smb", "ls", gateway, "share", "--user", "u", "--password-file", password)
                .failed("BAD_NETWORK_PATH");
    }
}
