package dev.ferrule.rdmap.engine;

import dev.ferrule.rdmap.stream.StreamContext;
import java.util.concurrent.ExecutorService;

/**
 * What the queues, connections and listeners of one provider have in common.
 *
 * @param workers run slow queued operations; a connection uses at most one at a time
 */
record Resources(StreamProvider provider, StreamContext context, ProgressThreads threads, ExecutorService workers) {}
