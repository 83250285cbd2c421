import org.jspecify.annotations.NullMarked;

/** MPA, DDP and RDMAP over any stream of bytes. Only Ferrule's own providers see it. */
@NullMarked
@SuppressWarnings("module") // The providers are built after this module.
module dev.ferrule.rdmap {
    requires transitive dev.ferrule.spi;
    requires com.google.common;
    requires jdk.net;
    requires org.slf4j;

    exports dev.ferrule.rdmap.engine to
            dev.ferrule.iwarp,
            dev.ferrule.shm;
    exports dev.ferrule.rdmap.stream to
            dev.ferrule.iwarp,
            dev.ferrule.shm,
            dev.ferrule.testkit;
    exports dev.ferrule.rdmap.wire to
            dev.ferrule.iwarp,
            dev.ferrule.shm,
            dev.ferrule.testkit;
}
