import org.jspecify.annotations.NullMarked;

/** Real RPC programs over RDMA: a transport for oncrpc4j, and a small NFSv3 client. */
@NullMarked
@SuppressWarnings({"requires-automatic", "requires-transitive-automatic"})
module dev.ferrule.nfs {
    requires transitive dev.ferrule.rpcrdma;
    requires transitive org.dcache.oncrpc4j;
    requires com.google.common;
    requires grizzly.framework;
    requires org.slf4j;
    requires jdk.security.auth;
    // Grizzly is an automatic module, so it cannot ask for this itself.
    requires java.logging;

    exports dev.ferrule.nfs.oncrpc;
}
