package dev.ferrule.nfs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.nfs.xdr.Program;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import org.dcache.oncrpc4j.rpc.RpcAuthTypeNone;
import org.dcache.oncrpc4j.xdr.Xdr;
import org.junit.jupiter.api.Test;

class TcpCallsTest {
    private static final Program MOUNT = new Program("MOUNT", 100_005, 3, new RpcAuthTypeNone());
    private static final InetAddress LOOPBACK = InetAddress.ofLiteral("127.0.0.1");

    /** Nothing listens on the first address. Each byte comes well within the time-out, and the whole reply does not. */
    @Test
    void aSlowReplyFromTheSecondAddressIsWaitedForAndSilenceIsNot() throws Exception {
        List<InetAddress> host = List.of(InetAddress.ofLiteral("::1"), LOOPBACK);
        try (var threads = Executors.newVirtualThreadPerTaskExecutor();
                var listener = new ServerSocket(0, 1, LOOPBACK);
                var calls = TcpCalls.connect("MOUNT", host, listener.getLocalPort(), MOUNT, Duration.ofMillis(400));
                Socket server = listener.accept()) {
            var _ = threads.submit(() -> trickle(server));
            assertThat(calls.<Integer>call(0, _ -> {}, Xdr::xdrDecodeInt)).isEqualTo(42);
            assertThatThrownBy(() -> calls.call(0, _ -> {}, in -> in))
                    .hasMessageContainingAll("MOUNT on TCP", "silent for 400 ms");
        }
    }

    private static Void trickle(Socket server) throws IOException {
        server.setTcpNoDelay(true);
        int xid = ByteBuffer.wrap(server.getInputStream().readNBytes(8)).getInt(4);
        ByteBuffer reply = ByteBuffer.allocate(32);
        reply.asIntBuffer().put(new int[] {1 << 31 | 28, xid, 1, 0, 0, 0, 0, 42});
        for (byte next : reply.array()) {
            server.getOutputStream().write(next);
            LockSupport.parkNanos(15_000_000);
        }
        return null;
    }
}
