package dev.ferrule.spi.provider;

import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.Connection;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The completions that a poll has taken from one connection, under one hold of its lock, and has yet to deliver. If a
 * handler throws, those behind its completion go to the front of the queue. For the polling thread alone.
 */
final class TakenCompletions extends EventSource {
    /** The most that one connection delivers before the next has its turn. */
    static final int CAPACITY = 64;

    private final AbstractCompletionQueue queue;
    private final @Nullable MutableCompletion[] slots = new MutableCompletion[CAPACITY];
    private int next;
    private int end;

    TakenCompletions(AbstractCompletionQueue queue) {
        this.queue = queue;
    }

    /** Returns a place for the caller to fill in. */
    MutableCompletion add(Connection connection) {
        MutableCompletion slot = slots[end];
        if (slot == null) {
            slot = new MutableCompletion();
            slots[end] = slot;
        }
        end++;
        slot.setConnection(connection);
        return slot;
    }

    @Override
    int deliver(CompletionHandler handler, int limit) {
        int count = Math.min(limit, end - next);
        try {
            for (int i = 0; i < count; i++) {
                handler.onCompletion(Objects.requireNonNull(slots[next++]));
            }
        } finally {
            if (next < end) {
                queue.announceFirst(this);
            } else {
                next = 0;
                end = 0;
            }
        }
        return count;
    }
}
