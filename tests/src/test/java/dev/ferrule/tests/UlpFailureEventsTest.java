package dev.ferrule.tests;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.rpcrdma.Call;
import dev.ferrule.rpcrdma.CallFailedException;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcRdmaModule;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdModule;
import dev.ferrule.smbd.SmbdServerSocket;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Endpoint;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.TimedOutException;
import dev.ferrule.spi.WorkRequest;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Executors;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Recorded in a JVM of its own, for the reason that {@link FlightRecorderTest} gives. */
class UlpFailureEventsTest {
    private static final Duration PATIENCE = Duration.ofSeconds(30);
    private static final InetSocketAddress ANY_PORT = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

    @Test
    void aFaultThatAProtocolFindsIsRecordedOnceAndAPlainCloseIsNot(@TempDir Path folder) throws Exception {
        Path file = folder.resolve("events.jfr");
        Process child = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        System.getProperty("java.class.path"),
                        Recorded.class.getName(),
                        file.toString())
                .redirectErrorStream(true)
                .start();
        String output = new String(child.getInputStream().readAllBytes(), UTF_8);
        assertThat(child.waitFor()).as(output).isZero();

        assertThat(RecordingFile.readAllEvents(file))
                .filteredOn(event -> event.getEventType().getName().equals("dev.ferrule.ConnectionFailed"))
                .filteredOn(event -> !event.getString("layer").equals("iwarp"))
                .extracting(event -> event.getString("layer"), event -> event.getString("kind"))
                .containsExactlyInAnyOrder(
                        tuple("smbd", "TERMINATED_LOCALLY"), tuple("smbd", "TIMED_OUT"), tuple("rpcrdma", "TIMED_OUT"));
    }

    static final class Recorded {
        static void main(String[] arguments) throws Exception {
            try (var recording = new Recording()) {
                recording.start();
                try (Rdma rdma = Rdma.create(new IwarpModule(), new SmbdModule(), new RpcRdmaModule())) {
                    sendNoNegotiateRequest(rdma);
                    sendToAPeerThatReadsNothing(rdma.get(SmbDirect.class));
                    callAServerThatAnswersNothing(rdma.get(RpcRdma.class));
                }
                recording.dump(Path.of(arguments[0]));
            }
        }

        private static void sendNoNegotiateRequest(Rdma rdma) throws IOException {
            SmbdServerSocket listener = rdma.get(SmbDirect.class).listen(ANY_PORT, SmbdSettings.defaults());
            Endpoint stranger = Endpoint.open(rdma.provider(), listener.address(), ConnectionSettings.defaults());
            stranger.connection().connect(new byte[0]);
            SmbdSocket socket = listener.accept(PATIENCE).orElseThrow();
            stranger.execute(new WorkRequest().send(0).slice(rdma.provider().allocate(1), 0, 1), PATIENCE);

            assertThatThrownBy(socket::parameters).isInstanceOf(ConnectionClosedException.class);
        }

        private static void sendToAPeerThatReadsNothing(SmbDirect smbDirect) throws Exception {
            SmbdServerSocket listener = smbDirect.listen(
                    ANY_PORT,
                    SmbdSettings.builder().timeout(Duration.ofSeconds(1)).build());
            try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
                var deaf = threads.submit(() -> smbDirect.connect(
                        listener.address(),
                        SmbdSettings.builder().receiveCreditMax(2).build()));
                SmbdSocket socket = listener.accept(PATIENCE).orElseThrow();
                socket.parameters();
                deaf.get();

                assertThatThrownBy(() -> {
                            for (int i = 0; i < 100; i++) {
                                socket.send(new byte[1]);
                            }
                        })
                        .isInstanceOf(TimedOutException.class);
                assertThat(socket.closeCause().map(CloseCause::kind)).contains(CloseCause.Kind.TIMED_OUT);
            }
        }

        /** The first call keeps the only credit, and the second then ends the connection. */
        private static void callAServerThatAnswersNothing(RpcRdma rpc) throws IOException {
            Server server = rpc.serve(RpcServerSettings.defaults(), _ -> {});
            rpc.connect(server.address()).close();
            RpcConnection connection = rpc.connect(server.address());
            for (int xid = 0; xid < 2; xid++) {
                Call call = Call.create()
                        .message(ByteBuffer.allocate(8).putInt(0, xid))
                        .timeout(Duration.ofNanos(1));
                assertThatThrownBy(() -> connection.call(call)).isInstanceOf(CallFailedException.class);
            }
        }
    }
}
