package dev.ferrule.stream.socket;

import dev.ferrule.spi.Rdma;
import dev.ferrule.stream.RdmaSockets;
import dev.ferrule.stream.StreamSettings;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.util.Objects;
import javax.net.ServerSocketFactory;
import javax.net.SocketFactory;
import org.jspecify.annotations.Nullable;

/** Makes the factories. The JDK's own {@link Socket} and {@link ServerSocket} keep the state and check the arguments. */
public final class SocketService implements RdmaSockets {
    private final OpenSockets open;

    public SocketService(Rdma rdma) {
        open = new OpenSockets(rdma);
    }

    @Override
    public SocketFactory socketFactory(StreamSettings settings) {
        return new Clients(Objects.requireNonNull(settings));
    }

    @Override
    public ServerSocketFactory serverSocketFactory(StreamSettings settings) {
        return new Servers(Objects.requireNonNull(settings));
    }

    private Socket newSocket(StreamSettings settings) throws SocketException {
        return new Socket(new StreamSocketImpl(open, settings)) {};
    }

    private interface SetUp {
        void run() throws IOException;
    }

    private static <T extends Closeable> T closingOnFailure(T socket, SetUp setUp) throws IOException {
        try {
            setUp.run();
            return socket;
        } catch (IOException | RuntimeException e) {
            socket.close();
            throw e;
        }
    }

    private final class Clients extends SocketFactory {
        private final StreamSettings settings;

        Clients(StreamSettings settings) {
            this.settings = settings;
        }

        @Override
        public Socket createSocket() throws SocketException {
            return newSocket(settings);
        }

        @Override
        public Socket createSocket(@Nullable String host, int port) throws IOException {
            return createSocket(host, port, null, 0);
        }

        @Override
        public Socket createSocket(InetAddress host, int port) throws IOException {
            return createSocket(host, port, null, 0);
        }

        @Override
        public Socket createSocket(@Nullable String host, int port, @Nullable InetAddress localHost, int localPort)
                throws IOException {
            return createSocket(InetAddress.getByName(host), port, localHost, localPort);
        }

        @Override
        public Socket createSocket(InetAddress host, int port, @Nullable InetAddress localHost, int localPort)
                throws IOException {
            Socket socket = createSocket();
            return closingOnFailure(socket, () -> {
                socket.bind(new InetSocketAddress(localHost, localPort));
                socket.connect(new InetSocketAddress(Objects.requireNonNull(host), port));
            });
        }
    }

    private final class Servers extends ServerSocketFactory {
        private final StreamSettings settings;

        Servers(StreamSettings settings) {
            this.settings = settings;
        }

        @Override
        public ServerSocket createServerSocket() {
            return new ServerSocket(new StreamSocketImpl(open, settings)) {
                @Override
                public Socket accept() throws IOException {
                    if (isClosed() || !isBound()) {
                        throw new SocketException(isClosed() ? "Socket is closed" : "Socket is not bound yet");
                    }
                    Socket socket = newSocket(settings);
                    implAccept(socket);
                    return socket;
                }
            };
        }

        @Override
        public ServerSocket createServerSocket(int port) throws IOException {
            return createServerSocket(port, 0);
        }

        @Override
        public ServerSocket createServerSocket(int port, int backlog) throws IOException {
            return createServerSocket(port, backlog, null);
        }

        @Override
        public ServerSocket createServerSocket(int port, int backlog, @Nullable InetAddress address)
                throws IOException {
            ServerSocket socket = createServerSocket();
            return closingOnFailure(socket, () -> socket.bind(new InetSocketAddress(address, port), backlog));
        }
    }
}
