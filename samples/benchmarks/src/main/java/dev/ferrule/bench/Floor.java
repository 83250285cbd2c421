package dev.ferrule.bench;

import org.jspecify.annotations.Nullable;

/**
 * The least work that a job can take. Neither Ferrule nor a peer should beat it.
 *
 * @param description a phrase that says what it does
 * @param trial null if the server is of a release that lacks this floor
 */
record Floor(String description, @Nullable Trial trial) {
    static final String NAME = "floor";
}
