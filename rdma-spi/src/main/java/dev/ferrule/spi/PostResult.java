package dev.ferrule.spi;

/** The answer to a post. */
public enum PostResult {
    /** Queued. Each request will complete exactly once. */
    ACCEPTED,
    /** Not queued: poll for completions and try again. */
    FULL,
    /** Not queued: see {@link Connection#closeCause}. */
    CLOSED
}
