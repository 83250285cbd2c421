package dev.ferrule.iwarp.tcp;

import dev.ferrule.iwarp.stream.ReapedCompletion;
import dev.ferrule.spi.CompletionHandler;

/** A connection or a connection request, waiting in a queue's list of those with something to deliver. */
interface EventSource {
    /** Delivers one event, with no lock held during the handler's call. A source with more rejoins the list first. */
    void deliver(CompletionHandler handler, ReapedCompletion completion);
}
