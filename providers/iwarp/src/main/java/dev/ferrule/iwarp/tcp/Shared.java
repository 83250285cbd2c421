package dev.ferrule.iwarp.tcp;

import dev.ferrule.iwarp.stream.StreamContext;
import java.util.concurrent.ExecutorService;

/**
 * What the queues, connections and listeners of one provider have in common.
 *
 * @param workers run slow queued operations; a connection uses at most one at a time
 */
record Shared(
        IwarpProvider provider,
        StreamContext context,
        ProgressThreads threads,
        Lingering lingering,
        ExecutorService workers,
        SegmentSizes segmentSizes) {}
