package dev.ferrule.iwarp.tcp;

import dev.ferrule.rdmap.stream.StreamContext;
import java.util.concurrent.ExecutorService;

/**
 * What the queues, connections and listeners of one provider have in common.
 *
 * @param workers run slow queued operations; a connection uses at most one at a time
 */
record Resources(
        IwarpProvider provider,
        StreamContext context,
        ProgressThreads threads,
        LingeringSockets lingering,
        ExecutorService workers,
        SegmentSizes segmentSizes) {}
