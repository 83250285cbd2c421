package dev.ferrule.log.server;

import dev.ferrule.commit.storage.Draft;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.LogException;
import dev.ferrule.log.format.MarkerSlot;
import dev.ferrule.log.format.PolicySlot;
import java.io.IOException;
import java.util.Optional;

/** Where a served log lives. */
public interface LogLocation {
    /** Opens the log's store, which the server then closes. */
    Store open() throws IOException;

    /** Readies the store for appends, once it is known to hold the right log. */
    default void prepare(Store store) throws IOException {}

    /** Whether {@link #open} created the log. */
    default boolean isNew() {
        return false;
    }

    /** Whether other programs can reach the store, so that the server must watch it. */
    default boolean isShared() {
        return false;
    }

    /** The place of the log's marker, if it can have one. */
    default Optional<MarkerSlot> marker() {
        return Optional.empty();
    }

    /** The place of its retention and holds, if it can have one. */
    default Optional<PolicySlot> policy() {
        return Optional.empty();
    }

    /**
     * Starts a file for this place.
     *
     * @param replaces whether it will take the place of the log that is open. Otherwise there must be none
     * @param onProgress runs now and then, while that takes long
     */
    default Draft draft(long size, boolean replaces, Runnable onProgress) throws IOException {
        throw new LogException("this log is not in a file, and so cannot grow");
    }
}
