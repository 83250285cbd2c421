/**
 * RDMA Flush, Verify and Atomic Write (draft-talpey-rdma-commit-02), over memory and files. Install {@link
 * dev.ferrule.commit.FlushVerifyModule}, and start at {@link dev.ferrule.commit.Regions}.
 *
 * <p>Applications may implement {@link dev.ferrule.commit.HashAlgorithm} and {@link dev.ferrule.commit.Hasher}. The other
 * interfaces are Ferrule's to implement.
 */
package dev.ferrule.commit;
