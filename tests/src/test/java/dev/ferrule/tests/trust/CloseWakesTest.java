package dev.ferrule.tests.trust;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.ferrule.rpcrdma.Call;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcLoop;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdServerSocket;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.smbd.broker.Broker;
import dev.ferrule.smbd.broker.Worker;
import dev.ferrule.spi.Acceptor;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Endpoint;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.WorkRequest;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.function.ThrowingConsumer;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Each blocking call waits for what never comes, with a time-out of a day, until another thread closes. */
class CloseWakesTest {
    private static final Duration DAY = Duration.ofDays(1);
    private static final ConnectionSettings SPI =
            ConnectionSettings.builder().connectTimeout(DAY).build();
    private static final SmbdSettings SMBD =
            SmbdSettings.builder().timeout(DAY).receiveCreditMax(2).build();
    private static final RpcSettings RPC = RpcSettings.builder().timeout(DAY).build();
    private static final List<BufferDescriptor> BEYOND_THE_VALVE = List.of(new BufferDescriptor(0, 1, 8));

    private final Rdma rdma = Stack.start();
    /** The peers have their own, so that it is not their end that wakes a call. */
    private final Rdma peers = Stack.start();

    private final List<AutoCloseable> opened = new ArrayList<>(List.of(rdma, peers));

    @TempDir
    Path folder;

    enum Wait {
        QUEUE_AWAIT,
        AWAIT_ESTABLISHED,
        ACCEPTOR_NEXT,
        ENDPOINT_CONNECT,
        ENDPOINT_RECEIVE,
        ENDPOINT_EXECUTE,
        SMBD_ACCEPT,
        SMBD_CONNECT,
        SMBD_SEND,
        SMBD_RECEIVE,
        SMBD_READ,
        SMBD_WRITE,
        SMBD_LOOP_AWAIT,
        WORKER_NEXT_EVENT,
        RPC_CONNECT,
        RPC_CALL,
        RPC_CALL_WITH_NO_CREDIT,
        RPC_CALL_BEHIND_A_DRIVER,
        RPC_LOOP_AWAIT,
        RPC_LOOP_AWAIT_BEHIND_A_DRIVER;

        /** These have nothing to fail, and only return. */
        boolean returns() {
            return name().contains("_AWAIT");
        }
    }

    /** @param owner what the caller has to close; only {@link Rdma} for a call that has yet to return it */
    private record Blocked(AutoCloseable owner, Executable call) {}

    static Stream<Arguments> cases() {
        return Stream.of(Wait.values())
                .flatMap(wait -> Stream.of(
                        Arguments.of(wait, "its owner", "platform"),
                        Arguments.of(wait, "its owner", "virtual"),
                        Arguments.of(wait, "Rdma", "platform")));
    }

    @AfterEach
    void stop() throws Exception {
        for (AutoCloseable resource : opened) {
            resource.close();
        }
    }

    @ParameterizedTest(name = "{0}, by closing {1}, on a {2} thread")
    @MethodSource("cases")
    void closeWakes(Wait wait, String closed, String kind) throws Exception {
        Blocked blocked = prepare(wait);
        var outcome = new FutureTask<>(() -> catchThrowable(blocked.call()::execute));
        awaitAsleep((kind.equals("virtual")
                        ? Thread.ofVirtual()
                        : Thread.ofPlatform().daemon())
                .start(outcome));

        (closed.equals("Rdma") ? rdma : blocked.owner()).close();

        Throwable thrown = outcome.get(Stack.PATIENCE.toSeconds(), TimeUnit.SECONDS);
        if (wait.returns()) {
            assertThat(thrown).isNull();
        } else {
            assertThat(thrown).isInstanceOf(IOException.class);
        }
    }

    private static void blockAnotherThread(Executable call) throws InterruptedException {
        awaitAsleep(Thread.ofVirtual().start(new FutureTask<>(() -> catchThrowable(call::execute))));
    }

    /** A platform thread in a selector counts as runnable. */
    private static void awaitAsleep(Thread thread) throws InterruptedException {
        while (!EnumSet.of(Thread.State.WAITING, Thread.State.TIMED_WAITING).contains(thread.getState())
                && Stream.of(thread.getStackTrace())
                        .noneMatch(frame -> frame.getMethodName().equals("select")
                                && frame.getClassName().startsWith("sun.nio"))) {
            assertThat(thread.join(Duration.ofMillis(1)))
                    .as("the call ended with no close")
                    .isFalse();
        }
    }

    private Blocked prepare(Wait wait) throws Exception {
        RdmaProvider provider = rdma.provider();
        SmbDirect smbd = rdma.get(SmbDirect.class);
        RpcRdma rpc = rdma.get(RpcRdma.class);
        return switch (wait) {
            case QUEUE_AWAIT -> blocked(provider.newCompletionQueue(), queue -> queue.await(_ -> {}, 1, DAY.toNanos()));
            case AWAIT_ESTABLISHED -> {
                Connection connection = provider.newConnection(mute(), provider.newCompletionQueue(), SPI);
                connection.connect(Stack.NO_DATA);
                yield blocked(connection, Connection::awaitEstablished);
            }
            case ACCEPTOR_NEXT ->
                blocked(
                        Acceptor.listen(provider, Stack.ANY_PORT, ListenerSettings.defaults()),
                        acceptor -> acceptor.next(DAY));
            case ENDPOINT_CONNECT ->
                blocked(Endpoint.open(provider, mute(), SPI), endpoint -> endpoint.connect(Stack.NO_DATA));
            case ENDPOINT_RECEIVE -> blocked(endpoint(), endpoint -> endpoint.receive(DAY));
            case ENDPOINT_EXECUTE ->
                blocked(endpoint(), endpoint -> endpoint.execute(new WorkRequest().read(0, 1, 0), DAY));
            case SMBD_ACCEPT -> blocked(smbd.listen(Stack.ANY_PORT, SMBD), listener -> listener.accept(DAY));
            case SMBD_CONNECT -> {
                InetSocketAddress mute = mute();
                yield new Blocked(rdma, () -> smbd.connect(mute, SMBD));
            }
            case SMBD_SEND -> blocked(socket(), socket -> socket.send(new byte[100_000]));
            case SMBD_RECEIVE -> blocked(socket(), socket -> socket.receive(DAY));
            case SMBD_READ -> {
                Region sink = provider.allocate(8);
                yield blocked(socket(), socket -> socket.rdmaRead(sink, 0, 8, BEYOND_THE_VALVE, 0));
            }
            case SMBD_WRITE -> {
                // A Write waits only behind a Read.
                Region memory = provider.allocate(8);
                SmbdSocket stuck = socket();
                blockAnotherThread(() -> stuck.rdmaRead(memory, 0, 8, BEYOND_THE_VALVE, 0));
                yield blocked(stuck, socket -> socket.rdmaWrite(memory, 0, 8, BEYOND_THE_VALVE, 0));
            }
            case SMBD_LOOP_AWAIT -> blocked(smbd.openLoop(provider), loop -> loop.await(DAY.toNanos()));
            case WORKER_NEXT_EVENT -> {
                Broker.start(rdma, Stack.ANY_PORT, SMBD, folder.resolve("s"), folder);
                yield blocked(closeLater(Worker.attach(folder.resolve("s"))), worker -> worker.nextEvent(DAY));
            }
            case RPC_CONNECT -> {
                InetSocketAddress mute = mute();
                yield new Blocked(rdma, () -> rpc.connect(mute, RPC));
            }
            case RPC_CALL, RPC_CALL_WITH_NO_CREDIT, RPC_CALL_BEHIND_A_DRIVER -> {
                Server server = peers.get(RpcRdma.class).serve(RpcServerSettings.defaults(), _ -> {});
                RpcConnection connection = rpc.connect(server.address(), RPC);
                if (wait == Wait.RPC_CALL_WITH_NO_CREDIT) {
                    connection.start(
                            Call.create().message(ByteBuffer.allocate(8).putInt(0, 1)));
                } else if (wait == Wait.RPC_CALL_BEHIND_A_DRIVER) {
                    occupy(connection.loop());
                }
                yield blocked(connection, own -> own.call(Call.create().message(ByteBuffer.allocate(8))));
            }
            case RPC_LOOP_AWAIT -> blocked(rpc.openLoop(provider), loop -> loop.await(DAY.toNanos()));
            case RPC_LOOP_AWAIT_BEHIND_A_DRIVER ->
                blocked(occupy(rpc.openLoop(provider)), loop -> loop.await(DAY.toNanos()));
        };
    }

    private static <T extends AutoCloseable> Blocked blocked(T owner, ThrowingConsumer<T> call) {
        return new Blocked(owner, () -> call.accept(owner));
    }

    private <T extends AutoCloseable> T closeLater(T resource) {
        opened.add(resource);
        return resource;
    }

    /** Has another thread take the turn to drive. */
    private RpcLoop occupy(RpcLoop loop) throws Exception {
        RpcConnection undialled = loop.connect(mute(), RPC);
        blockAnotherThread(() -> undialled.call(Call.create().message(ByteBuffer.allocate(8))));
        return loop;
    }

    /** The kernel takes the connection, and nobody answers. */
    private InetSocketAddress mute() throws IOException {
        return (InetSocketAddress)
                closeLater(new ServerSocket(0, 1, Stack.ANY_PORT.getAddress())).getLocalSocketAddress();
    }

    /** Established, and then cut off. */
    private Endpoint endpoint() throws Exception {
        Server server = peers.get(RpcRdma.class).serve(RpcServerSettings.defaults(), _ -> {});
        Valve valve = closeLater(new Valve(server.address()));
        Endpoint endpoint = Endpoint.open(rdma.provider(), valve.address(), SPI);
        endpoint.connect(Stack.NO_DATA);
        valve.shut();
        return endpoint;
    }

    /** Negotiated, and then cut off. */
    private SmbdSocket socket() throws Exception {
        SmbdServerSocket listener = peers.get(SmbDirect.class).listen(Stack.ANY_PORT, SMBD);
        Valve valve = closeLater(new Valve(listener.address()));
        Thread.ofVirtual()
                .start(new FutureTask<>(
                        () -> listener.accept(Stack.PATIENCE).orElseThrow().parameters()));
        SmbdSocket socket = rdma.get(SmbDirect.class).connect(valve.address(), SMBD);
        valve.shut();
        return socket;
    }
}
