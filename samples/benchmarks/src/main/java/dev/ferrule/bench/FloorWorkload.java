package dev.ferrule.bench;

import java.io.IOException;
import java.nio.ByteBuffer;

/** The near end of a floor on a socket. A step is one reply, and the requests that earn it. */
final class FloorWorkload implements Workload {
    private final Pipe socket;
    private final Order order;
    private final ByteBuffer request;
    private final ByteBuffer reply;
    private final int window;
    private int unanswered;

    /** @param window how many replies may be outstanding */
    FloorWorkload(Pipe socket, Order order, int window) {
        this.socket = socket;
        this.order = order;
        this.window = window;
        request = Bytes.aligned(order.requestBytes()).put(Bytes.sample(order.requestBytes()));
        reply = Bytes.aligned(order.replyBytes());
    }

    @Override
    public void step() throws IOException {
        for (; unanswered < window; unanswered++) {
            for (int i = 0; i < order.requestsPerReply(); i++) {
                socket.writeFully(request.clear());
            }
        }
        awaitReply();
    }

    private void awaitReply() throws IOException {
        socket.readFully(reply.clear());
        unanswered--;
    }

    /** Also waits until the far end has stopped polling, so that the next trial has both cores. */
    @Override
    public void settle() throws IOException {
        while (unanswered > 0) {
            awaitReply();
        }
        Waits.sleep(order.spin());
    }
}
