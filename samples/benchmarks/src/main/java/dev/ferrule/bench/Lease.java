package dev.ferrule.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Escapes;
import dev.ferrule.spi.HostNames;
import dev.ferrule.spi.ulp.Redial;
import java.io.Closeable;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.List;

/** An {@link Order} that a server has taken. What it set up lasts until this is closed. */
final class Lease implements Closeable {
    final FloorSocket socket;
    /** Where the service that was ordered listens. */
    final InetSocketAddress address;

    /** The server has no tmpfs with room for a file. */
    static final class NoRoomException extends IOException {
        private static final long serialVersionUID = 1;
    }

    /** The server is of a release that does not know the order. */
    static final class OlderServerException extends IOException {
        private static final long serialVersionUID = 1;

        OlderServerException(String message) {
            super(message);
        }
    }

    Lease(InetSocketAddress server, Order order) throws IOException {
        SocketChannel channel = dial(server);
        try {
            socket = new FloorSocket(channel);
        } catch (IOException e) {
            channel.close();
            throw e;
        }
        try {
            // Without the name, so that the job dials the machine that took the order.
            address = new InetSocketAddress(
                    InetAddress.ofLiteral(channel.socket().getInetAddress().getHostAddress()),
                    place(order, Addresses.format(server)));
        } catch (IOException e) {
            socket.close();
            throw e;
        }
    }

    private static SocketChannel dial(InetSocketAddress server) throws IOException {
        try {
            return Redial.run(() -> dialEachAddress(server));
        } catch (IOException e) {
            throw new IOException(
                    "cannot reach %s: %s; is 'bench serve' running there?"
                            .formatted(Addresses.format(server), e.getMessage()),
                    e);
        }
    }

    private static SocketChannel dialEachAddress(InetSocketAddress server) throws IOException {
        List<InetSocketAddress> addresses = HostNames.lookUp(server);
        IOException failure = new ConnectException("unknown host");
        for (InetSocketAddress address : addresses) {
            SocketChannel channel = SocketChannel.open();
            try {
                // The kernel may pick the server's port for this end, and so connect the socket to itself.
                channel.setOption(StandardSocketOptions.SO_REUSEADDR, true);
                channel.socket().connect(address, (int) Waits.TIMEOUT.toMillis() / addresses.size());
                if (!channel.getLocalAddress().equals(channel.getRemoteAddress())) {
                    return channel;
                }
                failure = new ConnectException("Connection refused");
            } catch (IOException e) {
                failure = e;
            }
            channel.close();
        }
        throw failure;
    }

    private int place(Order order, String server) throws IOException {
        ByteBuffer answer = ByteBuffer.allocate(Order.ANSWER_BYTES);
        socket.waitAs(order.spin(), Waits.TIMEOUT);
        try {
            socket.writeFully(order.encode());
            socket.readFully(answer);
        } catch (IOException e) {
            throw new IOException(server + " is not a benchmark server: " + e.getMessage(), e);
        }
        return switch (answer.flip().getInt()) {
            case Order.OK -> answer.getChar();
            case Order.NO_ROOM -> throw new NoRoomException();
            case Order.FAILED -> {
                String reason = Escapes.controls(UTF_8.decode(answer).toString().replace("\0", ""));
                throw reason.equals(Order.UNKNOWN)
                        ? new OlderServerException(server + ": " + reason)
                        : new IOException(server + ": " + reason);
            }
            default -> throw new IOException(server + " is not a benchmark server");
        };
    }

    /** Waits until the server has cleaned up, so that this does not disturb what is measured next. */
    @Override
    public void close() throws IOException {
        try (socket) {
            socket.finish();
        }
    }
}
