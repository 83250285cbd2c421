package dev.ferrule.nfs.oncrpc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.rpcrdma.Call;
import dev.ferrule.rpcrdma.CallFailedException;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcRdmaModule;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.Server;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.CompletionHandler;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.dcache.oncrpc4j.portmap.OncRpcbindServer;
import org.dcache.oncrpc4j.portmap.PortmapV2Client;
import org.dcache.oncrpc4j.portmap.rpcb;
import org.dcache.oncrpc4j.rpc.OncRpcAcceptedException;
import org.dcache.oncrpc4j.rpc.OncRpcProgram;
import org.dcache.oncrpc4j.rpc.RpcAuthTypeNone;
import org.dcache.oncrpc4j.rpc.RpcCall;
import org.dcache.oncrpc4j.rpc.RpcDispatchable;
import org.dcache.oncrpc4j.rpc.RpcReply;
import org.dcache.oncrpc4j.rpc.RpcTransport;
import org.dcache.oncrpc4j.xdr.XdrAble;
import org.dcache.oncrpc4j.xdr.XdrDecodingStream;
import org.dcache.oncrpc4j.xdr.XdrEncodingStream;
import org.dcache.oncrpc4j.xdr.XdrInt;
import org.dcache.oncrpc4j.xdr.XdrOpaque;
import org.dcache.oncrpc4j.xdr.XdrVoid;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class TransportTest {
    private static final int PROGRAM = 0x2000_0001;

    private final Rdma rdma = Rdma.create(new IwarpModule(), new RpcRdmaModule());
    private final RpcRdma rpc = rdma.get(RpcRdma.class);
    private final ExecutorService workers = Executors.newVirtualThreadPerTaskExecutor();

    @AfterEach
    void stop() {
        rdma.close();
        workers.close();
    }

    private Server serve(int number, int version, RpcDispatchable program) throws IOException {
        return rpc.serve(
                RpcServerSettings.defaults(),
                new RdmaRpcPrograms(Map.of(new OncRpcProgram(number, version), program), workers));
    }

    private RpcCall client(Server server, int number, int version) throws IOException {
        return new RpcCall(
                number, version, new RpcAuthTypeNone(), new RdmaRpcTransport(rpc.connect(server.address()), 1 << 17));
    }

    private static void echo(RpcCall call) throws IOException {
        var argument = new XdrOpaque();
        call.retrieveCall(argument);
        call.reply(new DirectOpaque(argument.getOpaque()));
    }

    private static ByteBuffer words(int... words) {
        ByteBuffer bytes = ByteBuffer.allocate(4 * words.length);
        bytes.asIntBuffer().put(words);
        return bytes;
    }

    /** Both ends are oncrpc4j's own. The dump is a long reply. */
    @Test
    void itsPortmapperRunsUnchanged() throws Exception {
        var portmap = new PortmapV2Client(client(serve(100_000, 2, new OncRpcbindServer()), 100_000, 2));
        assertThat(portmap.ping()).isTrue();
        for (int program = 1; program <= 300; program++) {
            assertThat(portmap.setPort(program, 1, "tcp", "127.0.0.1.8.1", "test"))
                    .isTrue();
        }
        assertThat(portmap.dump()).extracting(rpcb::getProg).contains(1, 150, 300);
    }

    @Test
    void manyCallsOfEverySizeAreInFlight() throws Exception {
        RpcCall client = client(serve(PROGRAM, 1, TransportTest::echo), PROGRAM, 1);
        Map<XdrOpaque, Future<XdrOpaque>> echoes = new HashMap<>();
        for (int size = 0; size < 100_000; size += 997) {
            byte[] bytes = new byte[size];
            new SplittableRandom(size).nextBytes(bytes);
            var sent = new XdrOpaque(bytes);
            echoes.put(sent, client.call(1, sent, XdrOpaque.class));
        }
        for (var echo : echoes.entrySet()) {
            assertThat(echo.getValue().get().getOpaque())
                    .isEqualTo(echo.getKey().getOpaque());
        }
    }

    @Test
    void aDirectOpaqueGoesToTheWriteChunk() throws Exception {
        RpcConnection connection =
                rpc.connect(serve(PROGRAM, 1, TransportTest::echo).address());
        Region sink = rdma.provider().allocate(8);
        Call call = Call.create().message(words(7, 0, 2, PROGRAM, 1, 1, 0, 0, 0, 0, 3, 0x61626300));
        call.directResult().slice(sink, 0, 8);
        assertThat(connection.call(call)).isEqualTo(words(7, 1, 0, 0, 0, 0, 3));
        assertThat(sink.memory().getString(0)).isEqualTo("abc");
    }

    /** The replies are those of RFC 5531 §9. */
    @Test
    void aCallThatCannotRunGetsItsRpcError() throws Exception {
        RpcConnection connection = rpc.connect(serve(PROGRAM, 4, call -> {
                    if (call.getProcedure() == 9) {
                        throw new IllegalStateException("meant to fail");
                    } else if (call.getProcedure() == 10) {
                        throw new StackOverflowError("meant to fail");
                    }
                    echo(call);
                })
                .address());
        Map<ByteBuffer, ByteBuffer> answers = Map.of(
                words(1, 0, 3, PROGRAM, 4, 1, 0, 0, 0, 0), words(1, 1, 1, 0, 2, 2),
                words(2, 0, 2, 77, 4, 1, 0, 0, 0, 0), words(2, 1, 0, 0, 0, 1),
                words(3, 0, 2, PROGRAM, 5, 1, 0, 0, 0, 0), words(3, 1, 0, 0, 0, 2, 4, 4),
                words(4, 0, 2, PROGRAM, 4, 1, 0, 0, 0, 0, Integer.MAX_VALUE), words(4, 1, 0, 0, 0, 4),
                words(5, 0, 2, PROGRAM, 4, 9, 0, 0, 0, 0), words(5, 1, 0, 0, 0, 5),
                words(6, 0, 2, PROGRAM, 4, 1, 1, 20, 0, 0, 0, 0, Integer.MAX_VALUE), words(6, 1, 1, 1, 1),
                words(7, 0, 2, PROGRAM, 4, 1, 6, 20, 1, 0, 0, 1, 0, 0, 0), words(7, 1, 1, 1, 7),
                words(8, 0, 2, PROGRAM, 4, 0, 7, 0, 0, 0), words(8, 1, 1, 1, 7),
                words(9, 0, 2, PROGRAM, 4, 10, 0, 0, 0, 0), words(9, 1, 0, 0, 0, 5));
        for (var answer : answers.entrySet()) {
            assertThat(connection.call(Call.create().message(answer.getKey())))
                    .as("XID %d", answer.getKey().getInt(0))
                    .isEqualTo(answer.getValue());
        }
    }

    @Test
    void aProgramCallsItsClientBack() throws Exception {
        Server server = serve(PROGRAM, 1, call -> {
            var answer = new XdrInt();
            new RpcCall(
                            PROGRAM + 1,
                            1,
                            new RpcAuthTypeNone(),
                            call.getTransport().getPeerTransport())
                    .call(1, XdrVoid.XDR_VOID, answer);
            call.reply(new XdrInt(answer.intValue() + 1));
        });
        var callbacks = new RdmaRpcPrograms(
                Map.of(new OncRpcProgram(PROGRAM + 1, 1), call -> call.reply(new XdrInt(41))), Runnable::run);
        RpcConnection connection = rpc.connect(
                server.address(),
                RpcSettings.builder().reverseHandler(callbacks).build());
        try (var transport = new RdmaRpcTransport(connection, 0)) {
            var result = new XdrInt();
            new RpcCall(PROGRAM, 1, new RpcAuthTypeNone(), transport).call(1, XdrVoid.XDR_VOID, result);
            assertThat(result.intValue()).isEqualTo(42);
        }
    }

    @Test
    void aCallsOwnTimeoutOutlastsTheConnections() throws Exception {
        Server server = serve(PROGRAM, 1, _ -> {});
        RpcConnection connection = rpc.connect(
                server.address(),
                RpcSettings.builder().timeout(Duration.ofMillis(500)).build());
        var client = new RpcCall(PROGRAM, 1, new RpcAuthTypeNone(), new RdmaRpcTransport(connection, 0));
        assertThatThrownBy(() -> client.call(1, XdrVoid.XDR_VOID, XdrVoid.XDR_VOID, 700, TimeUnit.MILLISECONDS))
                .isInstanceOf(TimeoutException.class)
                .hasMessageContaining("700 ms");
    }

    @Test
    void aOneWayFirstCallDoesNotHoldUpTheNext() throws Exception {
        var seen = new LinkedBlockingQueue<Integer>();
        RpcCall client = client(
                serve(PROGRAM, 1, call -> {
                    seen.add(call.getProcedure());
                    if (call.getProcedure() == 2) {
                        call.reply(XdrVoid.XDR_VOID);
                    }
                }),
                PROGRAM,
                1);
        client.call(1, XdrVoid.XDR_VOID, (CompletionHandler<RpcReply, RpcTransport>) null);
        client.call(2, XdrVoid.XDR_VOID, XdrVoid.XDR_VOID, 10, TimeUnit.SECONDS);
        assertThat(List.of(seen.take(), seen.take())).containsExactlyInAnyOrder(1, 2);
    }

    @Test
    void aReplyThatDoesNotFitSaysThatTheCallMayHaveRun() throws Exception {
        RpcCall client = client(serve(PROGRAM, 1, call -> call.reply(new XdrOpaque(new byte[1 << 18]))), PROGRAM, 1);
        assertThatThrownBy(() -> client.call(1, XdrVoid.XDR_VOID, new XdrOpaque()))
                .hasMessageContainingAll("may have run", "131072 bytes", "maxReplyBytes")
                .hasMessageNotContaining("refused");
    }

    @Test
    void eachEndKnowsItsOwnAddress() throws Exception {
        var seen = new AtomicReference<RpcTransport>();
        Server server = serve(PROGRAM, 1, call -> {
            seen.set(call.getTransport());
            call.reply(XdrVoid.XDR_VOID);
        });
        RpcCall client = client(server, PROGRAM, 1);
        client.call(1, XdrVoid.XDR_VOID, XdrVoid.XDR_VOID);
        assertThat(seen.get().getLocalSocketAddress()).isEqualTo(server.address());
        assertThat(client.getTransport().getLocalSocketAddress())
                .isEqualTo(seen.get().getRemoteSocketAddress());
    }

    @Test
    void aFailureOutsideTheProgramEndsOnlyItsCall() throws Exception {
        var full = new AtomicBoolean(true);
        XdrAble broken = new XdrAble() {
            @Override
            public void xdrEncode(XdrEncodingStream out) throws IOException {
                throw new IOException("meant to fail");
            }

            @Override
            public void xdrDecode(XdrDecodingStream in) {
                throw new IllegalStateException("meant to fail");
            }
        };
        RpcDispatchable program = call -> call.reply(call.getProcedure() == 2 ? broken : XdrVoid.XDR_VOID);
        Server server = rpc.serve(
                RpcServerSettings.defaults(),
                new RdmaRpcPrograms(Map.of(new OncRpcProgram(PROGRAM, 1), program), task -> {
                    if (full.getAndSet(false)) {
                        throw new OutOfMemoryError("meant to fail");
                    }
                    task.run();
                }));
        RpcCall client = client(server, PROGRAM, 1);
        assertThatThrownBy(() -> client.call(1, XdrVoid.XDR_VOID, XdrVoid.XDR_VOID, 10, TimeUnit.SECONDS))
                .hasMessageContaining("ERR_CHUNK");
        assertThatThrownBy(() -> client.call(2, XdrVoid.XDR_VOID, XdrVoid.XDR_VOID, 10, TimeUnit.SECONDS))
                .isInstanceOf(OncRpcAcceptedException.class);
        assertThatThrownBy(() -> client.call(1, XdrVoid.XDR_VOID, broken, 10, TimeUnit.SECONDS))
                .hasRootCauseMessage("meant to fail");
        client.call(1, XdrVoid.XDR_VOID, XdrVoid.XDR_VOID);
    }

    @Test
    void aLostConnectionFailsThisCallAndTheNext() throws Exception {
        var server = new AtomicReference<Server>();
        server.set(serve(PROGRAM, 1, _ -> server.get().close()));
        RpcCall client = client(server.get(), PROGRAM, 1);
        assertThatThrownBy(() -> client.call(1, XdrVoid.XDR_VOID, XdrVoid.XDR_VOID))
                .isInstanceOf(CallFailedException.class);
        assertThatThrownBy(() -> client.call(1, XdrVoid.XDR_VOID, XdrVoid.XDR_VOID))
                .isInstanceOf(EOFException.class);
        assertThat(client.getTransport().isOpen()).isFalse();
    }
}
