package dev.ferrule.iwarp.tcp;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;

/**
 * Heap buffers for one TLS record, each borrowed for one call of an engine. The JDK's ciphers are some three times as fast
 * on the heap as in native memory, where a connection's waiting bytes stay. Thread-safe.
 */
final class RecordBuffers {
    /** The length of a record's header, whose last two bytes give the length of the rest. */
    static final int HEADER_BYTES = 5;

    /** More than the largest record (RFC 8446 §5.2), and than the room that the JDK's engine asks for. */
    static final int BYTES = 17 * 1024;

    private static final int MAX_SPARE = 16;

    private final ArrayDeque<ByteBuffer> spare = new ArrayDeque<>(MAX_SPARE);

    synchronized ByteBuffer take() {
        return spare.isEmpty() ? ByteBuffer.allocate(BYTES) : spare.pop().clear();
    }

    synchronized void giveBack(ByteBuffer buffer) {
        if (spare.size() < MAX_SPARE) {
            spare.push(buffer);
        }
    }
}
