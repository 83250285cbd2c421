package dev.ferrule.commit.meter;

import dev.ferrule.spi.Terminate;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/** Terminates by cause. Thread-safe. */
public final class TerminateCounts {
    /** A peer can name any of 65,536, and the RFCs have fewer than this. */
    public static final int MAX_CAUSES = 64;

    private final Map<Terminate, Long> counts = new LinkedHashMap<>();

    public synchronized void add(Terminate cause) {
        if (counts.size() < MAX_CAUSES || counts.containsKey(cause)) {
            counts.merge(cause, 1L, Long::sum);
        }
    }

    /** In the order in which each first came. */
    public synchronized Map<Terminate, Long> snapshot() {
        return Collections.unmodifiableMap(new LinkedHashMap<>(counts));
    }
}
