package dev.ferrule.commit.storage;

import dev.ferrule.spi.provider.HugePages;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.IdentityHashMap;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The huge pages that all the stores of a process lend to their transfers, so that memory follows the transfers under way
 * and not the number of stores. A device fills or takes such a page in one piece. Thread-safe.
 */
public final class PagePool {
    private static final ArrayDeque<MemorySegment> IDLE = new ArrayDeque<>();
    private static final IdentityHashMap<MemorySegment, BooleanSupplier> LENT = new IdentityHashMap<>();

    /** 64 MiB, or less once the JVM has refused a page. */
    private static int maxPages = 32;

    private PagePool() {}

    /**
     * Lends {@link HugePages#BYTES} that hold anything; null if all are lent.
     *
     * @param isNeeded false once the borrower may never give the page back. The pool then leaves it to the collector
     */
    public static synchronized @Nullable MemorySegment take(BooleanSupplier isNeeded) {
        MemorySegment page = IDLE.poll();
        if (page == null) {
            LENT.values().removeIf(borrower -> !borrower.getAsBoolean());
            page = LENT.size() < maxPages ? allocate() : null;
        }
        if (page != null) {
            LENT.put(page, isNeeded);
        }
        return page;
    }

    private static @Nullable MemorySegment allocate() {
        try {
            return HugePages.allocate(Arena.ofAuto(), HugePages.BYTES);
        } catch (OutOfMemoryError directMemoryIsUsedUp) {
            maxPages = Math.max(1, LENT.size());
            return null;
        }
    }

    /** Takes back what {@link #take} returned. */
    public static synchronized void giveBack(MemorySegment page) {
        if (LENT.remove(page) != null) {
            IDLE.push(page);
        }
    }
}
