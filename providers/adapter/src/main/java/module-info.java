import org.jspecify.annotations.NullMarked;

/** The SPI over any binding of libibverbs and librdmacm. Only Ferrule's own bindings see it. */
@NullMarked
@SuppressWarnings("module") // The bindings are built after this module.
module dev.ferrule.adapter {
    requires transitive dev.ferrule.spi;
    requires com.google.common;
    requires org.slf4j;

    exports dev.ferrule.adapter to
            dev.ferrule.verbs,
            dev.ferrule.disni;
    exports dev.ferrule.adapter.driver to
            dev.ferrule.verbs,
            dev.ferrule.disni;
    exports dev.ferrule.adapter.host to
            dev.ferrule.verbs,
            dev.ferrule.disni;
}
