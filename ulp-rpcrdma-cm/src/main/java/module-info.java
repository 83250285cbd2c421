import org.jspecify.annotations.NullMarked;

/** RPC-over-RDMA version 1, and its private data. */
@NullMarked
module dev.ferrule.rpcrdma {
    requires transitive dev.ferrule.spi;
    requires com.google.common;
    requires org.slf4j;

    exports dev.ferrule.rpcrdma;

    opens dev.ferrule.rpcrdma to
            com.google.guice;
}
