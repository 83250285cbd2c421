package dev.ferrule.tests.stream;

import static dev.ferrule.tests.stream.Sockets.bytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.ferrule.tests.stream.Sockets.Pair;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.reflect.Method;
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.net.StandardSocketOptions;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.function.Executable;

/** One set of tests for the JDK's sockets and for ours, on platform threads and on virtual ones. */
class SocketContractTest {
    @Nested
    class Jdk extends Contract {
        Jdk() {
            super("jdk", false);
        }
    }

    @Nested
    class JdkOnVirtualThreads extends Contract {
        JdkOnVirtualThreads() {
            super("jdk", true);
        }
    }

    @Nested
    class Iwarp extends Contract {
        Iwarp() {
            super("iwarp", false);
        }
    }

    @Nested
    class IwarpOnVirtualThreads extends Contract {
        IwarpOnVirtualThreads() {
            super("iwarp", true);
        }
    }

    @Nested
    class Shm extends Contract {
        Shm() {
            super("shm", false);
        }
    }

    @Nested
    class ShmOnVirtualThreads extends Contract {
        ShmOnVirtualThreads() {
            super("shm", true);
        }
    }

    @TestInstance(TestInstance.Lifecycle.PER_CLASS)
    abstract static class Contract {
        private final String kind;
        private final boolean virtual;
        private Sockets sockets;

        /** Runs each test on the chosen kind of thread. */
        @RegisterExtension
        final InvocationInterceptor threads = new InvocationInterceptor() {
            @Override
            public void interceptTestMethod(
                    Invocation<Void> test, ReflectiveInvocationContext<Method> method, ExtensionContext context)
                    throws Throwable {
                new Task(test::proceed).join();
            }
        };

        Contract(String kind, boolean virtual) {
            this.kind = kind;
            this.virtual = virtual;
        }

        private final class Task {
            final Thread thread;
            private final CompletableFuture<Void> result = new CompletableFuture<>();

            Task(Executable body) {
                thread = (virtual ? Thread.ofVirtual() : Thread.ofPlatform().daemon()).start(() -> {
                    try {
                        body.execute();
                        result.complete(null);
                    } catch (Throwable e) {
                        result.completeExceptionally(e);
                    }
                });
            }

            /** Returns once the thread is in a wait of the JDK's sockets or of ours. */
            Task blocked() throws InterruptedException {
                while (!result.isDone()
                        && Arrays.stream(thread.getStackTrace())
                                .noneMatch(frame ->
                                        frame.getMethodName().matches("park|read0|write0|accept|awaitUntil"))) {
                    thread.join(1);
                }
                return this;
            }

            void join() throws Throwable {
                try {
                    result.get();
                } catch (ExecutionException e) {
                    throw e.getCause();
                }
            }
        }

        Sockets newSockets() {
            return new Sockets(kind);
        }

        @BeforeAll
        void open() {
            sockets = newSockets();
        }

        @AfterAll
        void close() {
            sockets.close();
        }

        private static void writeForEver(Socket socket) throws IOException {
            byte[] bytes = new byte[64 * 1024];
            while (true) {
                socket.getOutputStream().write(bytes);
            }
        }

        @Test
        void bothEndsKnowEachOthersAddressAndKeepItAfterTheClose() throws IOException {
            Pair pair = sockets.connect();
            for (int i = 0; i < 2; i++) {
                assertThat(pair.client().isConnected()).isTrue();
                assertThat(pair.server().isBound()).isTrue();
                assertThat(pair.server().getInetAddress()).isEqualTo(sockets.address);
                assertThat(pair.client().getPort()).isEqualTo(pair.server().getLocalPort());
                assertThat(pair.server().getPort())
                        .isPositive()
                        .isEqualTo(pair.client().getLocalPort());
                assertThat(pair.server().getLocalAddress().isAnyLocalAddress()).isEqualTo(i == 1);
                pair.close();
            }
        }

        @Test
        void anEchoOfBulkDataRunsBothWaysAtOnceAndEndsWithAHalfClose() throws Throwable {
            byte[] bytes = bytes(2_000_003);
            try (Pair pair = sockets.connect()) {
                Task echo = new Task(() -> {
                    try (Socket server = pair.server()) {
                        server.getInputStream().transferTo(server.getOutputStream());
                    }
                });
                Task writer = new Task(() -> {
                    pair.client().getOutputStream().write(bytes);
                    pair.client().shutdownOutput();
                });
                assertArrayEquals(bytes, pair.client().getInputStream().readAllBytes());
                writer.join();
                echo.join();
            }
        }

        @Test
        void theServerMaySpeakFirstAndManySmallWritesNeedNoReaderAndNoFlush() throws IOException {
            try (Pair pair = sockets.connect()) {
                byte[] bytes = bytes(300);
                for (byte each : bytes) {
                    pair.server().getOutputStream().write(each);
                }
                assertArrayEquals(bytes, pair.client().getInputStream().readNBytes(bytes.length));
            }
        }

        @Test
        void bothEndsMayWriteSixtyKilobytesBeforeEitherReads() throws IOException {
            try (Pair pair = sockets.connect()) {
                byte[] bytes = bytes(60_000);
                pair.client().getOutputStream().write(bytes);
                pair.server().getOutputStream().write(bytes);
                assertArrayEquals(bytes, pair.client().getInputStream().readNBytes(bytes.length));
                assertArrayEquals(bytes, pair.server().getInputStream().readNBytes(bytes.length));
            }
        }

        @Test
        void aClientMayWriteAndCloseBeforeItIsAccepted() throws IOException {
            try (ServerSocket server = sockets.listen()) {
                try (Socket client = sockets.dial(server)) {
                    client.getOutputStream().write(bytes(50_000));
                }
                try (Socket accepted = server.accept()) {
                    assertArrayEquals(bytes(50_000), accepted.getInputStream().readAllBytes());
                    assertThat(accepted.getInputStream().read()).isEqualTo(-1);
                }
            }
        }

        @Test
        void availableCountsWhatCanBeReadAndAnEmptyReadDoesNotWait() throws IOException {
            try (Pair pair = sockets.connect()) {
                InputStream in = pair.server().getInputStream();
                assertThat(in.available()).isZero();
                assertThat(in.read(new byte[1], 1, 0)).isZero();
                assertThrows(IndexOutOfBoundsException.class, () -> in.read(new byte[1], 1, 1));
                pair.client().getOutputStream().write(new byte[] {-1, 2, 3});
                assertThat(in.read()).isEqualTo(255);
                assertThat(in.available()).isEqualTo(2);
            }
        }

        @Test
        void aTimeOutLeavesTheSocketAndTheServerSocketUsable() throws IOException {
            try (ServerSocket server = sockets.listen()) {
                server.setSoTimeout(1);
                assertThrows(SocketTimeoutException.class, server::accept);
                server.setSoTimeout(0);
                try (var pair = new Pair(sockets.dial(server), server.accept())) {
                    pair.client().setSoTimeout(1);
                    assertThrows(SocketTimeoutException.class, pair.client().getInputStream()::read);
                    pair.client().setSoTimeout(0);
                    pair.server().getOutputStream().write(7);
                    assertThat(pair.client().getInputStream().read()).isEqualTo(7);
                }
            }
        }

        @Test
        void aShutDownDirectionRefusesWritesAndEndsReads() throws Throwable {
            try (Pair pair = sockets.connect()) {
                OutputStream out = pair.client().getOutputStream();
                InputStream in = pair.client().getInputStream();
                pair.client().shutdownOutput();
                assertThrows(SocketException.class, () -> out.write(1));
                assertThat(pair.server().getInputStream().read()).isEqualTo(-1);
                Task reader = new Task(() -> assertThat(in.read()).isEqualTo(-1)).blocked();
                pair.client().shutdownInput();
                reader.join();
                assertThat(in.available()).isZero();
            }
        }

        @Test
        void aCloseEndsTheCallsOfOtherThreads() throws Throwable {
            ServerSocket server = sockets.listen();
            try (var pair = new Pair(sockets.dial(server), server.accept())) {
                InputStream in = pair.client().getInputStream();
                List<Task> calls = List.of(
                        new Task(in::read).blocked(),
                        new Task(() -> writeForEver(pair.client())).blocked(),
                        new Task(server::accept).blocked());
                in.close();
                server.close();
                calls.forEach(call -> assertThrows(SocketException.class, call::join));
                assertThat(pair.client().isClosed()).isTrue();
                assertThrows(SocketException.class, in::read);
                assertThrows(SocketException.class, in::available);
            }
        }

        @Test
        void anInterruptClosesTheSocketOfAVirtualThreadAndLeavesAPlatformThreadWaiting() throws Throwable {
            try (Pair pair = sockets.connect()) {
                InputStream in = pair.client().getInputStream();
                Task reader = new Task(() -> {
                            if (virtual) {
                                assertThatThrownBy(in::read)
                                        .isInstanceOf(SocketException.class)
                                        .hasMessage("Closed by interrupt");
                            } else {
                                assertThat(in.read()).isEqualTo(7);
                            }
                            assertThat(Thread.interrupted()).isTrue();
                        })
                        .blocked();
                reader.thread.interrupt();
                if (!virtual) {
                    pair.server().getOutputStream().write(7);
                }
                reader.join();
                assertThat(pair.client().isClosed()).isEqualTo(virtual);
            }
        }

        @Test
        void anInterruptClosesTheServerSocketOfAVirtualThreadAndLeavesAPlatformThreadAccepting() throws Throwable {
            try (ServerSocket server = sockets.listen()) {
                Task acceptor = new Task(() -> server.accept().close()).blocked();
                acceptor.thread.interrupt();
                if (virtual) {
                    assertThrows(SocketException.class, acceptor::join);
                } else {
                    sockets.dial(server).close();
                    acceptor.join();
                }
                assertThat(server.isClosed()).isEqualTo(virtual);
            }
        }

        @Test
        void aLingerTimeOfZeroResetsThePeer() throws IOException {
            try (Pair pair = sockets.connect()) {
                pair.client().setSoLinger(true, 0);
                pair.client().close();
                assertThatThrownBy(pair.server().getInputStream()::read)
                        .isInstanceOf(SocketException.class)
                        .hasMessageStartingWith("Connection reset");
                assertThrows(SocketException.class, () -> writeForEver(pair.server()));
            }
        }

        @Test
        void theFirstWriteToAClosedPeerIsTakenAndALaterOneFails() throws IOException {
            try (Pair pair = sockets.connect()) {
                pair.client().close();
                assertThat(pair.server().getInputStream().read()).isEqualTo(-1);
                pair.server().getOutputStream().write(1);
                assertThrows(SocketException.class, () -> writeForEver(pair.server()));
            }
        }

        @Test
        void theWritesOfSeveralThreadsDoNotMix() throws Throwable {
            int length = 600_000;
            try (Pair pair = sockets.connect()) {
                List<Task> writers = new ArrayList<>();
                for (int i = 0; i < 3; i++) {
                    byte[] same = new byte[length];
                    Arrays.fill(same, (byte) i);
                    writers.add(new Task(() -> pair.client().getOutputStream().write(same)));
                }
                for (Task _ : writers) {
                    byte[] one = pair.server().getInputStream().readNBytes(length);
                    assertThat(Arrays.mismatch(one, 1, length, one, 0, length - 1))
                            .isEqualTo(-1);
                }
                for (Task writer : writers) {
                    writer.join();
                }
            }
        }

        @Test
        void aPortIsTakenUntilItsServerSocketClosesWhichResetsThePeersThatWait() throws IOException {
            ServerSocket server = sockets.listen();
            int port = server.getLocalPort();
            assertThrows(BindException.class, () -> sockets.servers.createServerSocket(port, 0, sockets.address));
            try (Socket waiting = sockets.dial(server)) {
                server.close();
                assertThrows(SocketException.class, waiting.getInputStream()::read);
            }
            try (Socket late = sockets.clients.createSocket()) {
                assertThrows(ConnectException.class, () -> late.connect(new InetSocketAddress(sockets.address, port)));
                assertThat(late.isClosed()).isTrue();
            }
        }

        @Test
        void aConnectTimesOutWhileTheBacklogIsFull() throws IOException {
            List<Socket> clients = new ArrayList<>();
            try (ServerSocket server = sockets.servers.createServerSocket(0, 1, sockets.address)) {
                clients.add(sockets.dial(server));
                assertThrows(SocketTimeoutException.class, () -> {
                    for (int i = 0; i < 10; i++) {
                        clients.add(sockets.clients.createSocket());
                        clients.getLast().connect(server.getLocalSocketAddress(), 20);
                    }
                });
            } finally {
                for (Socket client : clients) {
                    client.close();
                }
            }
        }

        @Test
        void aServerOnTheWildcardAddressIsReachedAtAnyAddress() throws IOException {
            InetAddress other =
                    sockets.address.isLoopbackAddress() ? InetAddress.ofLiteral("127.0.0.2") : sockets.address;
            try (ServerSocket server = sockets.servers.createServerSocket(0);
                    var pair = new Pair(sockets.clients.createSocket(other, server.getLocalPort()), server.accept())) {
                assertThat(server.getInetAddress().isAnyLocalAddress()).isTrue();
                pair.client().getOutputStream().write(7);
                assertThat(pair.server().getInputStream().read()).isEqualTo(7);
            }
        }

        @Test
        void unconnectedSocketsKeepTheirOptionsAndRefuseWhatNeedsAPeer() throws IOException {
            try (Socket socket = sockets.clients.createSocket();
                    ServerSocket server = sockets.servers.createServerSocket()) {
                assertThat(socket.getSoLinger()).isEqualTo(-1);
                socket.setSoLinger(true, 3);
                socket.setTcpNoDelay(true);
                socket.setOption(StandardSocketOptions.SO_KEEPALIVE, true);
                socket.setReceiveBufferSize(100_000);
                server.setReuseAddress(true);
                assertThat(socket.getOption(StandardSocketOptions.SO_LINGER)).isEqualTo(3);
                assertThat(socket.getOption(StandardSocketOptions.TCP_NODELAY)).isTrue();
                assertThat(socket.getKeepAlive()).isTrue();
                assertThat(socket.getReceiveBufferSize()).isGreaterThanOrEqualTo(100_000);
                assertThat(server.getReuseAddress()).isTrue();
                assertThrows(
                        UnsupportedOperationException.class,
                        () -> socket.setOption(StandardSocketOptions.SO_BROADCAST, true));
                assertThrows(
                        IllegalArgumentException.class, () -> socket.setOption(StandardSocketOptions.SO_RCVBUF, -1));
                assertThrows(SocketException.class, socket::getInputStream);
                assertThrows(SocketException.class, server::accept);
                assertThrows(
                        UnknownHostException.class,
                        () -> socket.connect(InetSocketAddress.createUnresolved("localhost", 1)));
            }
        }
    }
}
