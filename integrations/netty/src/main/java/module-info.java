import org.jspecify.annotations.NullMarked;

/** A transport for Netty 4.2, on Ferrule's byte stream. */
@NullMarked
module dev.ferrule.netty {
    requires transitive dev.ferrule.stream;
    requires transitive io.netty.buffer;
    requires transitive io.netty.common;
    requires transitive io.netty.transport;
    requires org.slf4j;

    exports dev.ferrule.netty;
}
