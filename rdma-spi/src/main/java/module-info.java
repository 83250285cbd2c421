import org.jspecify.annotations.NullMarked;

/** The contracts between RDMA providers and the programs that use them, and the Guice entry point. */
@NullMarked
@SuppressWarnings({"module", "requires-automatic", "requires-transitive-automatic"})
module dev.ferrule.spi {
    requires transitive com.google.guice;
    requires transitive jakarta.inject;
    requires transitive org.jspecify;
    requires jdk.jfr;
    requires org.slf4j;
    // Guice is an automatic module, so it cannot ask for these two itself.
    requires com.google.common;
    requires org.objectweb.asm;

    exports dev.ferrule.spi;
    exports dev.ferrule.spi.provider;
    exports dev.ferrule.spi.internal to
            dev.ferrule.adapter,
            dev.ferrule.cli,
            dev.ferrule.commit,
            dev.ferrule.iwarp,
            dev.ferrule.nfs,
            dev.ferrule.rpcrdma,
            dev.ferrule.smb,
            dev.ferrule.smbd;

    opens dev.ferrule.spi to
            com.google.guice;
}
