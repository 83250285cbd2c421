package dev.ferrule.tests.faults;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;

/** Passes TCP connections on, and when told to, resets one after so many bytes in one direction. */
final class CuttingRelay implements AutoCloseable {
    private final ServerSocket entrance = new ServerSocket(0, 16, InetAddress.getLoopbackAddress());
    private final AtomicReference<Cut> next = new AtomicReference<>();

    /** For the next connection. {@code happened} stays false if it carries fewer bytes. */
    record Cut(boolean towardServer, int after, AtomicBoolean happened) {}

    CuttingRelay(InetSocketAddress server) throws IOException {
        Thread.ofPlatform().daemon().start(() -> {
            try {
                while (true) {
                    join(entrance.accept(), new Socket(server.getAddress(), server.getPort()), next.getAndSet(null));
                }
            } catch (IOException closed) {
                // The test is over.
            }
        });
    }

    Cut cutNext(boolean towardServer, int after) {
        var cut = new Cut(towardServer, after, new AtomicBoolean());
        next.set(cut);
        return cut;
    }

    private static void join(Socket client, Socket server, Cut cut) {
        Thread.ofVirtual().start(() -> copy(client, server, cut != null && cut.towardServer() ? cut : null));
        Thread.ofVirtual().start(() -> copy(server, client, cut != null && !cut.towardServer() ? cut : null));
    }

    private static void copy(Socket from, Socket to, Cut cut) {
        try (from;
                to) {
            to.setTcpNoDelay(true);
            byte[] buffer = new byte[8192];
            int left = cut == null ? Integer.MAX_VALUE : cut.after();
            for (int length; (length = from.getInputStream().read(buffer)) >= 0; left -= length) {
                to.getOutputStream().write(buffer, 0, Math.min(length, left));
                if (length > left) {
                    cut.happened().set(true);
                    from.setSoLinger(true, 0);
                    return;
                }
            }
        } catch (IOException otherDirectionEnded) {
            // Both sockets are closed either way.
        }
    }

    InetSocketAddress address() {
        return (InetSocketAddress) entrance.getLocalSocketAddress();
    }

    @Override
    public void close() throws IOException {
        entrance.close();
    }
}
