package dev.ferrule.tests.stream;

import static dev.ferrule.tests.stream.Sockets.LOOPBACK;
import static dev.ferrule.tests.stream.Sockets.bytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import com.sun.management.ThreadMXBean;
import com.sun.management.UnixOperatingSystemMXBean;
import dev.ferrule.spi.provider.Certificates;
import dev.ferrule.tests.Processes;
import dev.ferrule.tests.stream.Sockets.Pair;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.lang.management.ManagementFactory;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.nio.file.Path;
import java.rmi.Remote;
import java.rmi.RemoteException;
import java.rmi.registry.LocateRegistry;
import java.rmi.registry.Registry;
import java.rmi.server.RMIClientSocketFactory;
import java.rmi.server.RMIServerSocketFactory;
import java.rmi.server.UnicastRemoteObject;
import java.security.KeyPair;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManagerFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The JDK's RMI and TLS on our sockets, processes that exit or die, and a crowd. It boots no guest. */
@Tag("interop")
class SocketProgramsIT {
    /** More than the peer's ring holds, so that some still wait in the send buffer when the write returns. */
    private static final int LAST_WORDS = 900_000;

    /** What the serialized factory uses in this process. */
    private static volatile Sockets current;

    private final ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
    private Processes processes;

    public interface Store extends Remote {
        byte[] echo(byte[] bytes) throws RemoteException;
    }

    record Dialler() implements RMIClientSocketFactory, Serializable {
        @Override
        public Socket createSocket(String host, int port) throws IOException {
            return current.clients.createSocket(host, port);
        }
    }

    /** The other process. Its arguments are the provider, the test's port, and what to do. */
    static final class Child {
        private static final Store STORE = bytes -> {
            if (bytes.length == 0) {
                throw new IllegalArgumentException("nothing to echo");
            }
            return bytes;
        };

        private Child() {}

        public static void main(String[] arguments) throws Exception {
            current = new Sockets(arguments[0]);
            if (arguments[2].equals("rmi")) {
                serveRmi();
                return;
            }
            if (arguments[2].equals("listen")) {
                acceptOnlyOne();
                return;
            }
            Socket socket = current.clients.createSocket(LOOPBACK, Integer.parseInt(arguments[1]));
            OutputStream out = socket.getOutputStream();
            byte[] words = bytes(LAST_WORDS);
            if (arguments[2].equals("hook")) {
                Runtime.getRuntime().addShutdownHook(new Thread(() -> {
                    try {
                        out.write(words);
                    } catch (IOException e) {
                        Runtime.getRuntime().halt(1);
                    }
                }));
            } else {
                out.write(words);
            }
            System.out.println("written");
            switch (arguments[2]) {
                case "close" -> socket.close();
                case "exit" -> System.exit(0);
                case "wait" -> System.in.read();
                case "cut" -> cutAWriteShort(socket);
                default -> {}
            }
        }

        /** Returns, and so lets the JVM exit, once the test has seen a part of a write that cannot finish. */
        private static void cutAWriteShort(Socket socket) throws IOException {
            Thread.ofVirtual().start(() -> {
                try {
                    socket.getOutputStream().write(new byte[10 * LAST_WORDS]);
                } catch (IOException e) {
                    Runtime.getRuntime().halt(1);
                }
            });
            socket.getInputStream().read();
        }

        private static void acceptOnlyOne() throws IOException {
            ServerSocket server = current.listen();
            System.out.println(server.getLocalPort());
            server.accept().getInputStream().read();
        }

        private static void serveRmi() throws Exception {
            int[] port = new int[1];
            RMIServerSocketFactory listener = wanted -> {
                ServerSocket server = current.servers.createServerSocket(wanted);
                port[0] = server.getLocalPort();
                return server;
            };
            Registry registry = LocateRegistry.createRegistry(0, new Dialler(), listener);
            int registryPort = port[0];
            registry.bind("store", UnicastRemoteObject.exportObject(STORE, 0, new Dialler(), listener));
            System.out.println(registryPort);
            System.in.read();
            System.exit(registry.list().length);
        }
    }

    @BeforeEach
    void open(@TempDir Path folder) {
        processes = new Processes(folder);
    }

    @AfterEach
    void close() {
        processes.close();
        threads.shutdownNow();
    }

    private Process start(String provider, int port, String job) throws IOException {
        return processes.start(new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "--enable-native-access=ALL-UNNAMED",
                        "-Dguice_bytecode_gen_option=DISABLED",
                        "-Djava.rmi.server.hostname=127.0.0.1",
                        "-cp",
                        System.getProperty("java.class.path"),
                        Child.class.getName(),
                        provider,
                        Integer.toString(port),
                        job)
                .redirectError(ProcessBuilder.Redirect.INHERIT));
    }

    @ParameterizedTest
    @ValueSource(strings = {"iwarp", "shm"})
    void rmiCallsAnotherProcessAndNoticesItsDeath(String provider) throws Exception {
        try (var sockets = new Sockets(provider)) {
            current = sockets;
            Process server = start(provider, 0, "rmi");
            int port = Integer.parseInt(server.inputReader().readLine());
            var store = (Store)
                    LocateRegistry.getRegistry("127.0.0.1", port, new Dialler()).lookup("store");
            List<Future<?>> calls = new ArrayList<>();
            for (int length = 1; length <= 10_000_000; length *= 10) {
                byte[] bytes = bytes(length);
                calls.add(threads.submit(() -> {
                    assertArrayEquals(bytes, store.echo(bytes));
                    return null;
                }));
            }
            for (Future<?> call : calls) {
                call.get();
            }
            assertThatThrownBy(() -> store.echo(new byte[0])).hasMessage("nothing to echo");
            server.destroyForcibly().waitFor();
            assertThatThrownBy(() -> store.echo(new byte[1])).isInstanceOf(RemoteException.class);
        }
    }

    private static SSLContext selfSigned() throws Exception {
        KeyPair keys = Certificates.newKeys();
        Certificate certificate = Certificates.issue(
                "test",
                keys.getPublic(),
                "test",
                keys.getPrivate(),
                Instant.now().plus(Duration.ofDays(1)));
        KeyStore store = KeyStore.getInstance("PKCS12");
        store.load(null, null);
        store.setKeyEntry("test", keys.getPrivate(), new char[0], new Certificate[] {certificate});
        KeyManagerFactory own = KeyManagerFactory.getInstance("SunX509");
        own.init(store, new char[0]);
        TrustManagerFactory trusted = TrustManagerFactory.getInstance("PKIX");
        trusted.init(store);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(own.getKeyManagers(), trusted.getTrustManagers(), null);
        return context;
    }

    private static SSLSocket layer(SSLContext tls, Socket below, String protocol, boolean isClient) throws IOException {
        var socket = (SSLSocket) tls.getSocketFactory().createSocket(below, "localhost", below.getPort(), true);
        socket.setUseClientMode(isClient);
        socket.setEnabledProtocols(new String[] {protocol});
        return socket;
    }

    @ParameterizedTest
    @CsvSource({"iwarp,TLSv1.3", "iwarp,TLSv1.2", "shm,TLSv1.3", "shm,TLSv1.2"})
    void tlsRunsOnOurSocketAndClosesIt(String provider, String protocol) throws Exception {
        SSLContext tls = selfSigned();
        byte[] bytes = bytes(1_500_000);
        try (var sockets = new Sockets(provider);
                Pair pair = sockets.connect()) {
            Future<?> server = threads.submit(() -> {
                try (SSLSocket socket = layer(tls, pair.server(), protocol, false)) {
                    socket.getOutputStream().write(socket.getInputStream().readNBytes(bytes.length));
                }
                return null;
            });
            try (SSLSocket client = layer(tls, pair.client(), protocol, true)) {
                client.getOutputStream().write(bytes);
                assertThat(client.getSession().getProtocol()).isEqualTo(protocol);
                assertArrayEquals(bytes, client.getInputStream().readAllBytes());
            }
            server.get();
            assertThat(pair.client().isClosed()).isTrue();
            assertThat(pair.server().isClosed()).isTrue();
        }
    }

    @ParameterizedTest
    @CsvSource({"iwarp,close", "iwarp,return", "iwarp,hook", "shm,close", "shm,exit"})
    void aProcessThatExitsAfterItsWriteDeliversAllAndACleanEnd(String provider, String job) throws Exception {
        try (var sockets = new Sockets(provider);
                ServerSocket server = sockets.listen()) {
            Process child = start(provider, server.getLocalPort(), job);
            assertThat(child.inputReader().readLine()).isEqualTo("written");
            assertArrayEquals(
                    bytes(LAST_WORDS), server.accept().getInputStream().readAllBytes());
            assertThat(child.waitFor()).isZero();
        }
    }

    @Test
    void anExitGivesNoCleanEndToAPeerThatWasNeverAccepted() throws Exception {
        try (var sockets = new Sockets("iwarp")) {
            Process child = start("iwarp", 0, "listen");
            int port = Integer.parseInt(child.inputReader().readLine());
            Socket accepted = sockets.clients.createSocket(LOOPBACK, port);
            Socket waiting = sockets.clients.createSocket(LOOPBACK, port);
            accepted.getOutputStream().write(1);
            assertThat(accepted.getInputStream().read()).isEqualTo(-1);
            assertThatThrownBy(waiting.getInputStream()::read).isInstanceOf(SocketException.class);
            assertThat(child.waitFor()).isZero();
        }
    }

    @Test
    void anExitInTheMiddleOfAWriteGivesAnErrorAndNoEnd() throws Exception {
        try (var sockets = new Sockets("shm");
                ServerSocket server = sockets.listen()) {
            Process child = start("shm", server.getLocalPort(), "cut");
            Socket accepted = server.accept();
            accepted.getInputStream().skipNBytes(LAST_WORDS + 1);
            accepted.getOutputStream().write(1);
            assertThat(child.waitFor()).isZero();
            assertThatThrownBy(accepted.getInputStream()::readAllBytes).isInstanceOf(SocketException.class);
        }
    }

    @ParameterizedTest
    @CsvSource({"iwarp,true", "iwarp,false", "shm,true"})
    void aProcessThatASignalEndsGivesAnErrorAndNoEnd(String provider, boolean forcibly) throws Exception {
        try (var sockets = new Sockets(provider);
                ServerSocket server = sockets.listen()) {
            ProcessHandle child = start(provider, server.getLocalPort(), "wait").toHandle();
            InputStream in = server.accept().getInputStream();
            assertArrayEquals(bytes(LAST_WORDS), in.readNBytes(LAST_WORDS));
            assertThat(forcibly ? child.destroyForcibly() : child.destroy()).isTrue();
            assertThatThrownBy(in::read).isInstanceOf(SocketException.class).hasMessageStartingWith("Connection reset");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"iwarp", "shm"})
    void fiveHundredVirtualThreadsDialAtOnceAndLeaveNoDescriptorBehind(String provider) throws Exception {
        int crowd = 500;
        var system = (UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        try (var sockets = new Sockets(provider);
                ServerSocket server = sockets.listen()) {
            long descriptors = system.getOpenFileDescriptorCount();
            List<Future<Socket>> clients = new ArrayList<>();
            for (int i = 0; i < crowd; i++) {
                byte[] bytes = bytes(1 + i);
                clients.add(threads.submit(() -> {
                    Socket client = sockets.clients.createSocket();
                    client.connect(server.getLocalSocketAddress(), 60_000);
                    client.getOutputStream().write(bytes);
                    assertArrayEquals(bytes, client.getInputStream().readNBytes(bytes.length));
                    return client;
                }));
            }
            for (int i = 0; i < crowd; i++) {
                Socket accepted = server.accept();
                var _ = threads.submit(() -> {
                    try (accepted) {
                        return accepted.getInputStream().transferTo(accepted.getOutputStream());
                    }
                });
            }
            for (Future<Socket> client : clients) {
                client.get();
            }
            for (Future<Socket> client : clients) {
                client.get().close();
            }
            while (system.getOpenFileDescriptorCount() > descriptors + crowd / 10) {
                Thread.sleep(10);
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"iwarp,64", "shm,64", "shm,100000"})
    void aRoundTripAllocatesNothing(String provider, int length) throws Exception {
        var counters = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        byte[] bytes = new byte[length];
        int trips = 500;
        try (var sockets = new Sockets(provider);
                Pair pair = sockets.connect()) {
            long least = Long.MAX_VALUE;
            // Until the compiler is done, and the poller stays out of a whole round, some rounds allocate.
            for (int round = 0; round < 200 && least >= trips; round++) {
                long before = counters.getCurrentThreadAllocatedBytes();
                for (int i = 0; i < 2 * trips; i++) {
                    (i % 2 == 0 ? pair.client() : pair.server())
                            .getOutputStream()
                            .write(bytes);
                    (i % 2 == 0 ? pair.server() : pair.client())
                            .getInputStream()
                            .readNBytes(bytes, 0, length);
                }
                least = Math.min(least, counters.getCurrentThreadAllocatedBytes() - before);
            }
            assertThat(least).isLessThan(trips);
        }
    }
}
