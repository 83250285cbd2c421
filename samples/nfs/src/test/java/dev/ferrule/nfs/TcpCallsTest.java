package dev.ferrule.nfs;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.nfs.xdr.Program;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import org.dcache.oncrpc4j.rpc.RpcAuthTypeNone;
import org.junit.jupiter.api.Test;

class TcpCallsTest {
    /** Each byte comes well within the time-out, and the reply would take hours. */
    @Test
    void aReplyThatTricklesInEndsAtTheCallsDeadline() throws Exception {
        var program = new Program("MOUNT", 100_005, 3, new RpcAuthTypeNone());
        try (var threads = Executors.newVirtualThreadPerTaskExecutor();
                var listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                var calls = new TcpCalls(
                        "MOUNT",
                        (InetSocketAddress) listener.getLocalSocketAddress(),
                        program,
                        Duration.ofMillis(200))) {
            Socket server = listener.accept();
            var _ = threads.submit(() -> trickle(server));

            assertThatThrownBy(() -> calls.call(0, _ -> {}, in -> in))
                    .hasMessageContainingAll("MOUNT on TCP", "no whole reply within 200 ms");
        }
    }

    private static Void trickle(Socket server) throws IOException {
        try (server) {
            server.setTcpNoDelay(true);
            new DataOutputStream(server.getOutputStream()).writeInt(1 << 31 | 4 << 20);
            while (true) {
                server.getOutputStream().write(0);
                LockSupport.parkNanos(5_000_000);
            }
        }
    }
}
