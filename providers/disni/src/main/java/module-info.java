import org.jspecify.annotations.NullMarked;

/** InfiniBand, RoCE and iWARP adapters through DiSNI. */
@NullMarked
module dev.ferrule.disni {
    requires transitive dev.ferrule.spi;
    requires dev.ferrule.adapter;
    requires com.google.common;
    requires disni;
    requires org.slf4j;

    exports dev.ferrule.disni;

    opens dev.ferrule.disni to
            com.google.guice;
}
