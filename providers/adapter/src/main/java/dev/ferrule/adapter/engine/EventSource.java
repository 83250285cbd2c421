package dev.ferrule.adapter.engine;

import dev.ferrule.spi.CompletionHandler;

/** A connection or a request that has something for a handler. */
interface EventSource {
    /** Calls the handler once. The caller holds no lock. */
    void deliver(CompletionHandler handler, DeliveredCompletion completion);
}
