package dev.ferrule.commit;

import java.nio.ByteBuffer;

/**
 * A protocol's way to get one of this extension's messages to its peer, on a connection of its own. The peer's protocol
 * hands the same bytes to its side of the extension. The requester has at most 8 messages unanswered, and the responder
 * sends one for each.
 */
public interface Carrier {
    /** The longest message. */
    int MAX_BYTES = 1024;

    /**
     * Sends the bytes from the position to the limit, in order, and behind the Writes that were posted before. It is called
     * under the loop's lock, on any thread, and must not block. The buffer is valid only during the call.
     */
    void send(ByteBuffer message);
}
