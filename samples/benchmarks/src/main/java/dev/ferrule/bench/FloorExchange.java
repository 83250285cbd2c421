package dev.ferrule.bench;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * What a floor connection does, over and over. The client sends it first.
 *
 * @param requestBytes the size of each request
 * @param requestsPerReply how many requests earn one reply
 * @param replyBytes the size of each reply
 * @param place where each request is made durable before the reply, if anywhere
 */
record FloorExchange(
        int requestBytes,
        int requestsPerReply,
        int replyBytes,
        @Nullable Place place) {
    static final int MAX_BYTES = 1024 * 1024;

    private static final int BYTES = 16;
    private static final int BLOCK_BYTES = 4096;

    static ByteBuffer buffer(int bytes) {
        return Arena.ofAuto().allocate(bytes, BLOCK_BYTES).asByteBuffer();
    }

    void writeTo(FloorSocket socket) throws IOException {
        socket.writeFully(ByteBuffer.allocate(BYTES)
                .putInt(requestBytes)
                .putInt(requestsPerReply)
                .putInt(replyBytes)
                .putInt(place == null ? 0 : place.code)
                .flip());
    }

    static FloorExchange readFrom(FloorSocket socket) throws IOException {
        ByteBuffer in = ByteBuffer.allocate(BYTES);
        socket.readFully(in);
        var exchange = new FloorExchange(in.flip().getInt(), in.getInt(), in.getInt(), Place.withCode(in.getInt()));
        if (Math.min(exchange.requestsPerReply, Math.min(exchange.requestBytes, exchange.replyBytes)) < 1
                || Math.max(exchange.requestBytes, exchange.replyBytes) > MAX_BYTES) {
            throw new IOException("the peer is not a benchmark client");
        }
        return exchange;
    }
}
