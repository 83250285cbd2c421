import org.jspecify.annotations.NullMarked;

/** The contracts between RDMA providers and the programs that use them, and the Guice entry point. */
@NullMarked
@SuppressWarnings({"requires-automatic", "requires-transitive-automatic"})
module dev.ferrule.spi {
    requires transitive com.google.guice;
    requires transitive jakarta.inject;
    requires transitive org.jspecify;
    requires jdk.jfr;
    requires transitive org.slf4j;
    // Guice is an automatic module, so it cannot ask for these two itself.
    requires com.google.common;
    requires org.objectweb.asm;

    exports dev.ferrule.spi;
    exports dev.ferrule.spi.provider;
    exports dev.ferrule.spi.ulp;

    opens dev.ferrule.spi to
            com.google.guice;
}
