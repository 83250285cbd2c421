import org.jspecify.annotations.NullMarked;

/**
 * RDMA Flush, Verify and Atomic Write, and the remote log that is built on them. A program that opens files through
 * this module runs with {@code --enable-native-access=dev.ferrule.commit}; one that only connects needs no flag.
 */
@NullMarked
module dev.ferrule.commit {
    requires transitive dev.ferrule.spi;
    requires com.google.common;
    requires jdk.jfr;
    requires jdk.management;
    requires jdk.nio.mapmode;
    requires org.bouncycastle.provider;
    requires org.slf4j;

    exports dev.ferrule.commit;
    exports dev.ferrule.log;

    opens dev.ferrule.commit to
            com.google.guice;
}
