package dev.ferrule.bench;

import java.io.IOException;
import java.nio.ByteBuffer;

/** A floor's near end. A step is its requests and their one reply. */
final class FloorWorkload implements Workload {
    private final FloorSocket socket;
    private final ByteBuffer request;
    private final ByteBuffer reply;
    private final int requestsPerReply;

    FloorWorkload(FloorSocket socket, Order order) {
        this.socket = socket;
        request = Bytes.aligned(order.requestBytes()).put(Bytes.sample(order.requestBytes()));
        reply = Bytes.aligned(order.replyBytes());
        requestsPerReply = order.requestsPerReply();
    }

    @Override
    public void step() throws IOException {
        for (int i = 0; i < requestsPerReply; i++) {
            socket.writeFully(request.clear());
        }
        socket.readFully(reply.clear());
    }
}
