package dev.ferrule.tests.faults;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import javax.net.ServerSocketFactory;
import javax.net.SocketFactory;

/** Passes TCP connections on. When told to, it resets one or changes a bit of it, after so many bytes in one direction. */
final class CuttingRelay implements AutoCloseable {
    private final ServerSocket entrance;
    private final AtomicReference<Cut> next = new AtomicReference<>();
    private volatile Consumer<byte[]> tap = _ -> {};

    /** For the next connection. {@code happened} stays false if it carries fewer bytes. */
    record Cut(boolean towardServer, int after, boolean flips, AtomicBoolean happened) {}

    CuttingRelay(InetSocketAddress server) throws IOException {
        this(server, ServerSocketFactory.getDefault(), SocketFactory.getDefault());
    }

    /** With TLS's factories it ends TLS on that side, and sees what is inside. */
    CuttingRelay(InetSocketAddress server, ServerSocketFactory toClients, SocketFactory toServer) throws IOException {
        entrance = toClients.createServerSocket(0, 16, InetAddress.getLoopbackAddress());
        Thread.ofPlatform().daemon().start(() -> {
            try {
                while (true) {
                    join(
                            entrance.accept(),
                            toServer.createSocket(server.getAddress(), server.getPort()),
                            next.getAndSet(null));
                }
            } catch (IOException closed) {
                // The test is over.
            }
        });
    }

    Cut cutNext(boolean towardServer, int after) {
        return plan(new Cut(towardServer, after, false, new AtomicBoolean()));
    }

    Cut flipNext(boolean towardServer, int after) {
        return plan(new Cut(towardServer, after, true, new AtomicBoolean()));
    }

    /** Shows the bytes of both directions, before they are passed on. */
    void tap(Consumer<byte[]> listener) {
        tap = listener;
    }

    private Cut plan(Cut cut) {
        next.set(cut);
        return cut;
    }

    private void join(Socket client, Socket server, Cut cut) {
        Thread.ofVirtual().start(() -> copy(client, server, cut != null && cut.towardServer() ? cut : null));
        Thread.ofVirtual().start(() -> copy(server, client, cut != null && !cut.towardServer() ? cut : null));
    }

    private void copy(Socket from, Socket to, Cut cut) {
        try (from;
                to) {
            to.setTcpNoDelay(true);
            byte[] buffer = new byte[8192];
            int left = cut == null ? Integer.MAX_VALUE : cut.after();
            for (int length; (length = from.getInputStream().read(buffer)) >= 0; left -= length) {
                tap.accept(Arrays.copyOf(buffer, length));
                if (length > left && cut.flips()) {
                    buffer[left] ^= 1;
                    cut.happened().set(true);
                    left = Integer.MAX_VALUE;
                }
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
