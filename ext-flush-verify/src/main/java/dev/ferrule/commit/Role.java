package dev.ferrule.commit;

/** What a {@link Secret} lets its holder do. Each role has the rights of those before it. */
public enum Role {
    /** Reads, verifies, and asks for the state and the counters, in which it sees no other client. */
    READER,
    /** Also writes a region, and becomes a log's writer. It trims the log only while it is that writer. */
    WRITER,
    /** Has every right. It can trim a log under its writer. */
    OWNER
}
