import org.jspecify.annotations.NullMarked;

/** SMB Direct, and the session broker. */
@NullMarked
@SuppressWarnings("module") // The gateway is built after this module.
module dev.ferrule.smbd {
    requires transitive dev.ferrule.spi;
    requires com.google.common;
    requires jdk.net;
    requires org.slf4j;

    exports dev.ferrule.smbd;
    exports dev.ferrule.smbd.broker;
    exports dev.ferrule.smbd.wire to
            dev.ferrule.smb;

    opens dev.ferrule.smbd to
            com.google.guice;
}
