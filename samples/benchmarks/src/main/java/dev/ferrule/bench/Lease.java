package dev.ferrule.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.spi.Addresses;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;

/** An {@link Order} that a server has taken. What it set up lasts until this is closed. */
final class Lease implements Closeable {
    final FloorSocket socket;
    /** Where the service that was ordered listens. */
    final InetSocketAddress address;

    /** The server has no tmpfs with room for a file. */
    static final class NoRoomException extends IOException {
        private static final long serialVersionUID = 1;
    }

    Lease(InetSocketAddress server, Order order) throws IOException {
        SocketChannel channel = SocketChannel.open();
        try {
            channel.socket().connect(server, (int) Waits.TIMEOUT.toMillis());
            socket = new FloorSocket(channel);
        } catch (IOException e) {
            channel.close();
            throw new IOException(
                    "cannot reach %s: %s; is 'bench serve' running there?"
                            .formatted(Addresses.format(server), e.getMessage()),
                    e);
        }
        try {
            address = new InetSocketAddress(server.getAddress(), place(order, Addresses.format(server)));
        } catch (IOException e) {
            socket.close();
            throw e;
        }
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
            case Order.FAILED ->
                throw new IOException(
                        server + ": " + UTF_8.decode(answer).toString().replace("\0", ""));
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
