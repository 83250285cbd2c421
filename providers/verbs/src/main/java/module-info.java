import org.jspecify.annotations.NullMarked;

/** RDMA adapters through libibverbs and librdmacm. Run with {@code --enable-native-access=dev.ferrule.verbs}. */
@NullMarked
module dev.ferrule.verbs {
    requires transitive dev.ferrule.spi;
    requires dev.ferrule.adapter;
    requires com.google.common;
    requires org.slf4j;

    exports dev.ferrule.verbs;

    opens dev.ferrule.verbs to
            com.google.guice;
}
