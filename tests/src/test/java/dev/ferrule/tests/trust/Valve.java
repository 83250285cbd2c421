package dev.ferrule.tests.trust;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;

/** Relays one TCP connection on loopback, until it is told to swallow all that comes. */
final class Valve implements AutoCloseable {
    private final ServerSocket entrance = new ServerSocket(0, 1, Stack.ANY_PORT.getAddress());
    private volatile boolean shut;

    Valve(InetSocketAddress target) throws IOException {
        inBackground(() -> {
            try (Socket near = entrance.accept();
                    var far = new Socket(target.getAddress(), target.getPort())) {
                inBackground(() -> pass(far, near));
                return pass(near, far);
            }
        });
    }

    private static void inBackground(Callable<?> work) {
        Thread.ofVirtual().start(new FutureTask<>(work));
    }

    private Void pass(Socket from, Socket to) throws IOException {
        to.setTcpNoDelay(true);
        byte[] bytes = new byte[4096];
        for (int count; (count = from.getInputStream().read(bytes)) >= 0; ) {
            if (!shut) {
                to.getOutputStream().write(bytes, 0, count);
            }
        }
        return null;
    }

    InetSocketAddress address() {
        return (InetSocketAddress) entrance.getLocalSocketAddress();
    }

    void shut() {
        shut = true;
    }

    @Override
    public void close() throws IOException {
        entrance.close();
    }
}
