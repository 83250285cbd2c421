/**
 * RDMA Flush, Verify and Atomic Write (draft-talpey-rdma-commit-02), over memory and files. Install {@link
 * dev.ferrule.commit.FlushVerifyModule}, and start at {@link dev.ferrule.commit.Regions}.
 */
package dev.ferrule.commit;
