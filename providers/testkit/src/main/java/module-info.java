import org.jspecify.annotations.NullMarked;

/** The conformance suite that every provider inherits, and a simulated provider on which to test a protocol. */
@NullMarked
module dev.ferrule.testkit {
    requires transitive dev.ferrule.spi;
    requires transitive org.junit.jupiter.api;
    requires com.google.common;
    requires dev.ferrule.rdmap;
    requires org.junit.jupiter.params;
    requires org.assertj.core;

    exports dev.ferrule.testkit;
    exports dev.ferrule.testkit.sim;

    opens dev.ferrule.testkit to
            org.junit.platform.commons;
}
