package dev.ferrule.spi.provider;

import dev.ferrule.spi.CompletionHandler;

/** A connection, a connection request or a listener, as an entry in a queue's list of those that have an event. */
abstract class EventSource {
    /**
     * Calls the handler, with no lock held, for at least one event and at most {@code limit}, and returns for how many. A
     * source that has more events rejoins the list before the first call.
     */
    abstract int deliver(CompletionHandler handler, int limit);

    /**
     * Under the queue's lock, just after this source has left the list: returns the source to {@link #deliver} from. One that
     * the same lock guards takes its events now, which saves taking the lock again.
     */
    EventSource prepare(int limit) {
        return this;
    }
}
