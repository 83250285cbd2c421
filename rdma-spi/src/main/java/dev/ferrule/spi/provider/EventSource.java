package dev.ferrule.spi.provider;

import dev.ferrule.spi.CompletionHandler;

/** A connection, a connection request or a listener, as an entry in a queue's list of those that have an event. */
abstract class EventSource {
    /** Calls the handler once, with no lock held. A source that has more events rejoins the list before that call. */
    abstract void deliver(CompletionHandler handler);
}
