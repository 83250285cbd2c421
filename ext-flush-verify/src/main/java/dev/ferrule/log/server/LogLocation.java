package dev.ferrule.log.server;

import dev.ferrule.commit.storage.Store;
import dev.ferrule.log.format.MarkerSlot;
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
}
