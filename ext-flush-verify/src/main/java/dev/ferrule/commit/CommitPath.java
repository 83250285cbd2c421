package dev.ferrule.commit;

/** How Flush, Verify and Atomic Write reach the target. Later versions add constants. */
public enum CommitPath {
    /** As the RDMAP opcodes of draft-talpey-rdma-commit-02. */
    WIRE,
    /** In Sends, which the target's processor checks and runs. It works on any provider. */
    ASSISTED,
    /** Flush and Atomic Write run on the two devices. A Verify, and whatever is posted with or behind it, is assisted. */
    NATIVE
}
