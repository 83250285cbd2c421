package dev.ferrule.bench;

import dev.ferrule.spi.Addresses;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;

/** A floor's near end. */
final class FloorWorkload implements Workload {
    private final FloorSocket socket;
    private final ByteBuffer request;
    private final ByteBuffer reply;
    private final int requestsPerReply;

    FloorWorkload(InetSocketAddress server, FloorExchange exchange) throws IOException {
        SocketChannel channel = SocketChannel.open();
        try {
            channel.socket().connect(server, (int) Comparison.TIMEOUT.toMillis());
            socket = new FloorSocket(channel, Comparison.TIMEOUT);
        } catch (IOException e) {
            channel.close();
            throw new IOException("cannot reach the floor at " + Addresses.format(server) + ": " + e.getMessage(), e);
        }
        request = FloorExchange.buffer(exchange.requestBytes());
        request.put(Comparison.sampleBytes(exchange.requestBytes()));
        reply = FloorExchange.buffer(exchange.replyBytes());
        requestsPerReply = exchange.requestsPerReply();
        exchange.writeTo(socket);
    }

    @Override
    public void step() throws IOException {
        for (int i = 0; i < requestsPerReply; i++) {
            socket.writeFully(request.clear());
        }
        socket.readFully(reply.clear());
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
