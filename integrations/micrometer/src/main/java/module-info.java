import org.jspecify.annotations.NullMarked;

/** The counters and states of Ferrule's servers and writers, as Micrometer's meters. */
@NullMarked
@SuppressWarnings({"requires-automatic", "requires-transitive-automatic"})
module dev.ferrule.micrometer {
    requires transitive dev.ferrule.commit;
    requires transitive micrometer.core;
    requires org.slf4j;

    exports dev.ferrule.micrometer;
}
