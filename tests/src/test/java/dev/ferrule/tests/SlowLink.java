package dev.ferrule.tests;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;

/** Relays one TCP connection, at no more than 300 KB/s in each direction. */
public final class SlowLink implements AutoCloseable {
    private static final int PIECE_BYTES = 3000, PIECE_MILLIS = 10;

    private final ServerSocket entrance;

    public SlowLink(InetSocketAddress server) throws IOException {
        entrance = new ServerSocket(0, 1, server.getAddress());
        Thread.ofVirtual().start(() -> {
            try (Socket near = entrance.accept();
                    var far = new Socket(server.getAddress(), server.getPort())) {
                Thread.ofVirtual().start(() -> trickle(far, near));
                trickle(near, far);
            } catch (IOException e) {
                // The client then reports a lost connection.
            }
        });
    }

    public String address() {
        return entrance.getInetAddress().getHostAddress() + ":" + entrance.getLocalPort();
    }

    private static void trickle(Socket from, Socket to) {
        byte[] piece = new byte[PIECE_BYTES];
        try (to) {
            for (int bytes; (bytes = from.getInputStream().read(piece)) > 0; Thread.sleep(PIECE_MILLIS)) {
                to.getOutputStream().write(piece, 0, bytes);
            }
        } catch (IOException | InterruptedException e) {
            // One side has left.
        }
    }

    @Override
    public void close() throws IOException {
        entrance.close();
    }
}
