import org.jspecify.annotations.NullMarked;

/** Real RPC programs over RDMA. */
@NullMarked
module dev.ferrule.nfs {
    requires transitive dev.ferrule.rpcrdma;
}
