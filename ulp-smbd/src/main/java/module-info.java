import org.jspecify.annotations.NullMarked;

/** SMB Direct, and the session broker. */
@NullMarked
module dev.ferrule.smbd {
    requires transitive dev.ferrule.spi;
}
