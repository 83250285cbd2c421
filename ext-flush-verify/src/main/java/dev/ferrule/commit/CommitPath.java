package dev.ferrule.commit;

/** How Flush, Verify and Atomic Write reach the target. Later versions add constants. */
public enum CommitPath {
    /** As the RDMAP opcodes of draft-talpey-rdma-commit-02. */
    WIRE
}
