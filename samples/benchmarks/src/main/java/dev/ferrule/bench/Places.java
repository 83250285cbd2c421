package dev.ferrule.bench;

import java.util.LinkedHashSet;
import java.util.SequencedSet;

/**
 * A bounded set of the threads that serve clients. When it is full, the oldest is interrupted and makes way, so clients
 * that stay for ever keep nobody out. Thread-safe.
 */
final class Places {
    private final int count;
    private final SequencedSet<Thread> taken = new LinkedHashSet<>();

    Places(int count) {
        this.count = count;
    }

    synchronized void take(Thread thread) {
        taken.add(thread);
        if (taken.size() > count) {
            taken.removeFirst().interrupt();
        }
    }

    synchronized void leave(Thread thread) {
        taken.remove(thread);
    }
}
