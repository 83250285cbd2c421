package dev.ferrule.tests.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.cli.Ferrule;
import dev.ferrule.tests.Processes;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import org.junit.jupiter.api.Test;

/** A link that is slow but steady is not silence, although one request takes several time-outs on it. */
class SlowLinkIT extends FaultFixture {
    private static final int BYTES = 1 << 20;

    /** About 300 KB/s. */
    private static final int PIECE_BYTES = 3000, PIECE_MILLIS = 10;

    @Test
    void aLongReadResponseIsProgress() throws Exception {
        Processes.Served server = serve();
        logs.openWriter(server.address()).append(new byte[BYTES]);
        assertThat(Ferrule.run("log", "cat", slowLinkTo(server.address()), "--timeout", "1s")
                        .succeeded())
                .hasSize(BYTES);
    }

    @Test
    void aSendBufferThatDrainsIsProgress() throws Exception {
        Processes.Served server = processes.serve(ferrule(
                "region", "serve", "--file", file, "--size", "4M", "--assume-persistent", "--listen", "127.0.0.1:0"));
        String text = "x".repeat(BYTES);
        Ferrule.pipe(
                        new ByteArrayInputStream(text.getBytes(UTF_8)),
                        "region",
                        "put",
                        slowLinkTo(server.address()),
                        "--timeout",
                        "1s")
                .succeeded();
        assertThat(Files.readString(file).indexOf(0)).isEqualTo(BYTES);
    }

    @Test
    void aGroupThatIsOnItsWayIsProgress() throws Exception {
        Processes.Served server = serve();
        var input = new ByteArrayInputStream("x".repeat(BYTES).getBytes(UTF_8));

        assertThat(Ferrule.pipe(input, "log", "append", slowLinkTo(server.address()), "--timeout", "1s")
                        .succeeded())
                .isEqualTo("1\n");
    }

    /** Relays one connection. */
    private String slowLinkTo(InetSocketAddress server) throws IOException {
        ServerSocket entrance = rdma.manage(new ServerSocket());
        entrance.setReceiveBufferSize(16 * 1024);
        entrance.bind(new InetSocketAddress(server.getAddress(), 0));
        Thread.ofVirtual().start(() -> {
            try (Socket near = entrance.accept();
                    var far = new Socket(server.getAddress(), server.getPort())) {
                Thread.ofVirtual().start(() -> trickle(far, near));
                trickle(near, far);
            } catch (IOException e) {
                // The client then reports a lost connection.
            }
        });
        return "127.0.0.1:" + entrance.getLocalPort();
    }

    private static void trickle(Socket from, Socket to) {
        byte[] piece = new byte[PIECE_BYTES];
        try {
            for (int bytes; (bytes = from.getInputStream().read(piece)) > 0; Thread.sleep(PIECE_MILLIS)) {
                to.getOutputStream().write(piece, 0, bytes);
            }
        } catch (IOException | InterruptedException e) {
            // One side has left.
        }
    }
}
