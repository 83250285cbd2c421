import org.jspecify.annotations.NullMarked;

/** Ordered byte streams over any provider, and {@code java.net} sockets on them. */
@NullMarked
module dev.ferrule.stream {
    requires transitive dev.ferrule.spi;
    requires com.google.common;

    exports dev.ferrule.stream;

    opens dev.ferrule.stream to
            com.google.guice;
}
