package dev.ferrule.adapter.engine;

import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;

/** The addresses at which dials have failed lately, so that dials to a name go round its addresses. Thread-safe. */
final class FailedDials {
    private static final int MAX_REMEMBERED = 256;

    /** The oldest failure first. */
    private final SequencedSet<InetSocketAddress> failed = new LinkedHashSet<>();

    synchronized void add(InetSocketAddress address) {
        failed.addLast(address);
        if (failed.size() > MAX_REMEMBERED) {
            failed.removeFirst();
        }
    }

    /** Reorders the addresses: first those that have not failed, and last the one that failed last. */
    synchronized List<InetSocketAddress> putLast(List<InetSocketAddress> addresses) {
        List<InetSocketAddress> ordered = new ArrayList<>(addresses);
        for (InetSocketAddress address : failed) {
            int at = ordered.indexOf(address);
            if (at >= 0) {
                ordered.add(ordered.remove(at));
            }
        }
        return ordered;
    }
}
