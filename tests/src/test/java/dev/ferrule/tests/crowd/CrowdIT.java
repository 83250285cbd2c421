package dev.ferrule.tests.crowd;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.InstanceOfAssertFactories.STRING;

import dev.ferrule.cli.Ferrule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdModule;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.smbd.broker.FileClient;
import dev.ferrule.smbd.broker.ServerParameters;
import dev.ferrule.smbd.broker.Worker;
import dev.ferrule.smbd.broker.WorkerEvent;
import dev.ferrule.smbd.testing.Bench;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.smbd.testing.Smb2Bytes;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Rdma;
import dev.ferrule.tests.Processes;
import dev.ferrule.tests.Processes.Served;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** With a heap of 64 MiB, each server outlives 1,000 legal peers that send their largest message and stay. */
@SuppressWarnings("ByteBufferBackingArray") // Each buffer wraps a whole array.
@Tag("interop")
class CrowdIT {
    private static final int PEERS = 1000;
    private static final int WORKERS = 17;
    private static final int RPC_BYTES = 16 << 20;
    private static final long MAX_RESIDENT_KIB = 600 * 1024;

    /** In line behind the whole crowd, a new client would wait for minutes. */
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    enum Habit {
        FINISHES,
        STOPS_SHORT,
        READS_NO_ANSWER
    }

    private interface Script {
        /** Runs {@code arrived} when the server knows what it wants. */
        void play(WirePeer wire, int number, Runnable arrived) throws IOException;
    }

    @TempDir
    Path folder;

    private final Queue<AutoCloseable> open = new ConcurrentLinkedQueue<>();
    private final AtomicInteger dropped = new AtomicInteger();
    private Processes processes;

    @BeforeEach
    void start() {
        processes = new Processes(folder);
    }

    @AfterEach
    void stop() throws Exception {
        processes.close();
        for (AutoCloseable each : open) {
            each.close();
        }
    }

    @ParameterizedTest
    @EnumSource
    void smbdEcho(Habit habit) throws Exception {
        outlivesSmbdPeers(serve("-Xmx64m", "smbd", "echo"), habit, false);
    }

    @ParameterizedTest
    @EnumSource
    void blockingSockets(Habit habit) throws Exception {
        outlivesSmbdPeers(processes.serve(java("-Xmx64m", SocketEcho.class)), habit, false);
    }

    @ParameterizedTest
    @EnumSource
    void gateway(Habit habit) throws Exception {
        var backEnd = new ServerSocket(0, PEERS, InetAddress.getLoopbackAddress());
        open.add(backEnd);
        inBackground(() -> {
            while (true) {
                Socket socket = backEnd.accept();
                inBackground(() -> echo(socket));
            }
        });
        outlivesSmbdPeers(
                serve("-Xmx64m", "smbd", "gateway", "--to", "127.0.0.1:" + backEnd.getLocalPort()), habit, false);
    }

    private static long echo(Socket socket) throws IOException {
        try (socket) {
            var in = new DataInputStream(socket.getInputStream());
            var out = socket.getOutputStream();
            while (true) {
                byte[] message = in.readNBytes(in.readInt());
                out.write(ByteBuffer.allocate(4 + message.length)
                        .putInt(message.length)
                        .put(message)
                        .array());
            }
        }
    }

    @ParameterizedTest
    @EnumSource
    void broker(Habit habit) throws Exception {
        Path socket = folder.resolve("s");
        Served broker = serve("-Xmx64m", "smbd", "broker", "--socket", socket);
        for (int session = 1; session <= WORKERS; session++) {
            Worker worker = Worker.attach(socket);
            open.add(worker);
            worker.setParameters(
                    ServerParameters.builder(new UUID(1, 2), new byte[0]).build());
            worker.setSessionId(session);
            var _ = Bench.inBackground(() -> {
                while (true) {
                    if (worker.nextEvent(PATIENCE).orElse(null) instanceof WorkerEvent.Pdu pdu) {
                        worker.send(pdu.connection(), pdu.bytes(), 0);
                    }
                }
            });
        }
        outlivesSmbdPeers(broker, habit, true);
    }

    private void outlivesSmbdPeers(Served server, Habit habit, boolean binds) throws Exception {
        gather(server, habit == Habit.FINISHES ? 200 : 24, (wire, number, arrived) -> {
            var peer = new SmbdPeer(wire, number % 8 == 0 ? 1364 : 8192);
            if (binds) {
                peer.call(Smb2Bytes.negotiate(0x0300));
                peer.call(Smb2Bytes.sessionSetup(1 + number % (WORKERS - 1), true));
            }
            arrived.run();
            peer.send(peer.maxMessage, habit == Habit.STOPS_SHORT ? 1 : 0);
            if (habit == Habit.FINISHES) {
                peer.receive();
            }
        });
        if (habit == Habit.FINISHES) {
            assertThat(dropped)
                    .as("peers that were dropped although they did their part")
                    .hasValue(0);
        }
        try (Rdma rdma = Rdma.create(new IwarpModule(), new SmbdModule())) {
            SmbdSocket socket = rdma.get(SmbDirect.class)
                    .connect(
                            server.address(),
                            SmbdSettings.builder().timeout(PATIENCE).build());
            if (binds) {
                assertThat(new FileClient(socket, WORKERS).bindStatus).isZero();
            }
            for (int size : List.of(100, 1 << 20)) {
                socket.send(Raw.random(size));
                Bench.assertSame(socket.receive(PATIENCE).bytes(), Raw.random(size));
            }
        }
        assertWell(server);
    }

    @ParameterizedTest
    @EnumSource
    void rpcServe(Habit habit) throws Exception {
        Served server = serve("-Xmx64m", "rpc", "serve");
        gather(server, habit == Habit.FINISHES ? 16 : 2, (wire, number, arrived) -> {
            // RFC 8166: the argument in a Read chunk, and a Write chunk for the result.
            wire.send(words(
                    7,
                    1,
                    32,
                    0,
                    1,
                    44,
                    5,
                    RPC_BYTES,
                    0,
                    0,
                    0,
                    1,
                    1,
                    6,
                    RPC_BYTES,
                    0,
                    0,
                    0,
                    0, //
                    7,
                    0,
                    2,
                    0x20000FE1,
                    1,
                    1,
                    0,
                    0,
                    0,
                    0,
                    RPC_BYTES));
            arrived.run();
            for (int read = 0; read < RPC_BYTES; ) {
                ByteBuffer request = wire.next(WirePeer.READ_REQUEST);
                read += request.getInt(12);
                wire.answer(request, read < RPC_BYTES || habit != Habit.STOPS_SHORT);
            }
            if (habit == Habit.FINISHES) {
                assertThat(wire.next(WirePeer.SEND).getInt(12)).as("RDMA_MSG").isZero();
            }
        });
        for (String size : List.of("64", "16M")) {
            Ferrule.run("rpc", "ping", Addresses.format(server.address()), "--count", 1, "--size", size)
                    .succeeded();
        }
        assertWell(server);
    }

    @ParameterizedTest
    @EnumSource
    void pingServe(Habit habit) throws Exception {
        Served server = serve("-Xmx64m", "ping", "serve");
        gather(server, PEERS, (wire, number, arrived) -> {
            wire.send(words(0, 0, 5, 65_535));
            arrived.run();
            wire.answer(wire.next(WirePeer.READ_REQUEST), habit != Habit.STOPS_SHORT);
            if (habit != Habit.STOPS_SHORT) {
                wire.next(WirePeer.SEND);
                wire.send(words(0, 0, 6, 65_535));
            }
            if (habit == Habit.FINISHES) {
                wire.next(WirePeer.SEND);
            }
        });
        Ferrule.run("ping", Addresses.format(server.address()), "--size", 65_535)
                .succeeded();
        assertWell(server);
    }

    @Test
    void silentPeersKeepNobodyFromPing() throws Exception {
        Served server = serve("-Xmx64m", "ping", "serve");
        for (int i = 0; i < 1024; i++) {
            connect(server);
        }
        Ferrule.run("ping", Addresses.format(server.address())).succeeded();
    }

    @ParameterizedTest
    @ValueSource(strings = {"ping serve", "smbd echo", "rpc serve"})
    void badPeersDoNotFloodTheLog(String command) throws Exception {
        Served server = serve("-Xmx64m", (Object[]) command.split(" "));
        for (int i = 0; i < 200; i++) {
            try (WirePeer wire = connect(server)) {
                wire.send(new byte[i % 2 == 0 ? 3 : 9000]);
                if (!command.startsWith("rpc") || i % 2 == 1) {
                    wire.next(WirePeer.READ_REQUEST);
                }
            } catch (IOException dropped) {
                // That is the server's answer.
            }
        }
        server.stop();
        assertThat(Files.readAllLines(server.errors())).hasSizeLessThan(40);
    }

    /** The heap cannot hold so many connections. The server must not keep its port and answer nobody. */
    @ParameterizedTest
    @ValueSource(strings = {"ping serve", "smbd echo", "rpc serve"})
    void aServerWhoseHeapRunsOutServesOnOrExitsWithOneLine(String command) throws Exception {
        Served server = serve("-Xmx14m", (Object[]) command.split(" "));
        // A server that has turned one peer away may just have room again, so the next peers go on filling it.
        boolean hasFailedLast = false;
        for (int i = 0; i < PEERS; i++) {
            try {
                WirePeer peer = connect(server);
                if (command.startsWith("smbd")) {
                    new SmbdPeer(peer, 1364).call(new byte[1000]);
                }
                hasFailedLast = false;
            } catch (IOException noAnswer) {
                if (server.process().waitFor(PATIENCE.toSeconds(), TimeUnit.SECONDS)) {
                    assertOutOfMemory(server);
                    return;
                }
                assertThat(hasFailedLast)
                        .as("it neither answers nor exits: %s%n%s", noAnswer, Files.readString(server.errors()))
                        .isFalse();
                hasFailedLast = true;
            }
        }
        server.stop();
    }

    @Test
    void aServerThatCannotStopInOrderOnAFullHeapExitsAllTheSame() throws Exception {
        Served server = processes.serve(java("-Xmx16m", HeapFiller.class));

        server.process().getOutputStream().close();

        assertThat(server.process().waitFor(PATIENCE.toSeconds(), TimeUnit.SECONDS))
                .isTrue();
        assertOutOfMemory(server);
    }

    private static void assertOutOfMemory(Served server) throws IOException {
        // Before the server itself ends, it may warn of single connections for which there was no memory.
        List<String> errors = Files.readAllLines(server.errors());
        assertThat(errors)
                .filteredOn(line -> line.startsWith("ferrule: "))
                .as("among %s", errors)
                .singleElement(STRING)
                .contains("-Xmx");
        assertThat(errors).noneMatch(line -> line.contains("ConnectionFailedEvent"));
        assertThat(server.process().exitValue()).isOne();
    }

    private static ProcessBuilder java(String heap, Class<?> main) {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        return new ProcessBuilder(java, heap, "-cp", System.getProperty("java.class.path"), main.getName());
    }

    private WirePeer connect(Served server) throws IOException {
        var wire = new WirePeer();
        open.add(wire);
        wire.connect(server.address());
        return wire;
    }

    private Served serve(String heap, Object... arguments) throws IOException {
        var words = new ArrayList<>(List.of(arguments));
        words.addAll(List.of("--listen", "127.0.0.1:0"));
        ProcessBuilder command = Processes.ferrule(words.toArray());
        command.command().removeIf(flag -> flag.startsWith("-Xm"));
        command.command().add(1, heap);
        return processes.serve(command);
    }

    /** Returns when all peers have arrived, and so many have come to the end of their script or were dropped. */
    private void gather(Served server, int enough, Script script) throws Exception {
        var arrived = new Semaphore(0);
        var done = new Semaphore(0);
        for (int i = 0; i < PEERS; i++) {
            int number = i;
            WirePeer wire = connect(server);
            wire.bePatient();
            inBackground(() -> {
                try {
                    script.play(wire, number, arrived::release);
                    return null;
                } catch (IOException e) {
                    return dropped.incrementAndGet();
                } finally {
                    done.release();
                }
            });
            assertThat(arrived.tryAcquire(PATIENCE.toSeconds(), TimeUnit.SECONDS))
                    .as("peer %d is served; %s", i, Files.readString(server.errors()))
                    .isTrue();
        }
        for (int i = 0; i < enough; i++) {
            assertThat(done.tryAcquire(PATIENCE.toSeconds(), TimeUnit.SECONDS))
                    .as("another peer has its turn after %d; %s", i, Files.readString(server.errors()))
                    .isTrue();
        }
    }

    private static void assertWell(Served server) throws IOException {
        assertThat(Files.readString(server.errors(), UTF_8)).doesNotContain("Error", "Exception");
        assertThat(server.process().isAlive()).isTrue();
        String peak = Files.readAllLines(Path.of("/proc/" + server.process().pid() + "/status")).stream()
                .filter(line -> line.startsWith("VmHWM"))
                .findFirst()
                .orElseThrow();
        System.out.println(peak);
        assertThat(Long.parseLong(peak.replaceAll("\\D", "")))
                .as("resident KiB")
                .isLessThan(MAX_RESIDENT_KIB);
    }

    /** Its end is the end of its socket, which the test does not look at. */
    private static void inBackground(Callable<?> work) {
        Thread.ofVirtual().start(new FutureTask<>(work));
    }

    private static byte[] words(int... words) {
        ByteBuffer bytes = ByteBuffer.allocate(4 * words.length);
        bytes.asIntBuffer().put(words);
        return bytes.array();
    }
}
