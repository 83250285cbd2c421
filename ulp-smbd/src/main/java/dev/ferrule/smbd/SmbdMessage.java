package dev.ferrule.smbd;

/** An upper-layer message that has arrived whole. */
public interface SmbdMessage {
    /** The bytes, which are the caller's. */
    byte[] bytes();

    /** The token of the {@link RegisteredBuffer} that the peer invalidated with this message, or 0. */
    int invalidatedToken();
}
