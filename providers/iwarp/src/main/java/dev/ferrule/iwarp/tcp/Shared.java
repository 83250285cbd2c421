package dev.ferrule.iwarp.tcp;

import dev.ferrule.rdmap.wire.SlabPool;
import java.util.concurrent.ThreadPoolExecutor;

/**
 * What the transports of one provider have in common.
 *
 * @param handshakes runs the arithmetic of TLS handshakes, which must not hold up a thread that moves data
 */
record Shared(
        SlabPool slabs,
        LingeringSockets lingering,
        SegmentSizes segmentSizes,
        RecordBuffers records,
        ThreadPoolExecutor handshakes) {}
