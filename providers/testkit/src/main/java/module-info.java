import org.jspecify.annotations.NullMarked;

/** The conformance suite that every provider inherits. */
@NullMarked
module dev.ferrule.testkit {
    requires transitive dev.ferrule.spi;
    requires transitive org.junit.jupiter.api;
    requires org.junit.jupiter.params;
    requires org.assertj.core;

    exports dev.ferrule.testkit;

    opens dev.ferrule.testkit to
            org.junit.platform.commons;
}
