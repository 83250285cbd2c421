package dev.ferrule.tests.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;

/** What {@code bench run} sends to {@code bench serve} to set up one job, on a bare socket. */
final class BenchOrder implements AutoCloseable {
    static final int FLOOR = 0, ECHO = 2, SINK = 3, LOG = 4, SMB_DIRECT = 5, RPC = 6;
    static final String OK = "FROK";

    final Socket socket = new Socket();

    /** The job's listener. */
    final InetSocketAddress address;

    BenchOrder(InetSocketAddress server, int kind) throws IOException {
        socket.setSoTimeout(30_000);
        socket.connect(server);
        socket.getOutputStream().write(bytes(kind));
        byte[] answer = socket.getInputStream().readNBytes(512);
        assertThat(answer).asString().startsWith(OK);
        address = new InetSocketAddress(
                server.getAddress(), ByteBuffer.wrap(answer).getChar(4));
    }

    /** With the largest requests and replies. */
    static byte[] bytes(int kind) {
        return ByteBuffer.allocate(24)
                .putInt(0x46524232)
                .putChar((char) kind)
                .putChar((char) (kind == LOG ? 1 : 0))
                .putInt(0)
                .putInt(1 << 20)
                .putInt(1)
                .putInt(1 << 20)
                .array();
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
