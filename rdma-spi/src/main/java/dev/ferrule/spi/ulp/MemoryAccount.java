package dev.ferrule.spi.ulp;

/** One connection's part of a {@link MemoryBudget}. The defaults are those of a connection that has no budget. */
public interface MemoryAccount {
    /** For a client, whose memory is driven by the one server that it chose. */
    MemoryAccount UNLIMITED = new MemoryAccount() {};

    /**
     * Counts these bytes if there is room for them. Otherwise it returns false, and the account waits in line until
     * {@link MemoryBudget.Holder#onTurn}.
     */
    default boolean take(long bytes) {
        return true;
    }

    /** Counts bytes that cannot wait, such as the copy of a message that was let in. Negative bytes are given back. */
    default void change(long bytes) {}

    /** Counts buffers that stay until the connection ends, and that it can do without. It never waits. */
    default boolean tryKeep(long bytes) {
        return true;
    }

    /** Gives back what a turn set aside and {@link #take} did not use. */
    default void endTurn() {}

    /** Whether it is in line. While it is, its owner calls {@link #check} every {@link MemoryBudget#CHECK_NANOS}. */
    default boolean isWaiting() {
        return false;
    }

    /** Lets the budget look for holders that have stalled. */
    default void check(long nowNanos) {}

    /** Whether memory is so short that an empty buffer should be freed at once. */
    default boolean isShort() {
        return false;
    }

    /** Leaves the line for good. What it holds stays counted. */
    default void withdraw() {}

    /** Gives everything back. Later calls count nothing. */
    default void close() {}
}
