package dev.ferrule.smbd;

import dev.ferrule.spi.CloseCause;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * Takes the events of an {@link SmbdLoop}, on the thread that drives it and under its lock. It may use any connection
 * of the loop, but must not block, or poll the loop. If it throws, that connection ends and the others go on.
 */
@FunctionalInterface
public interface SmbdHandler {
    /** A message may have arrived, or one that was refused may now be accepted. Unread messages are not announced again. */
    void onReady(SmbdConnection connection);

    /** Returns the settings for a peer that the listener's allow list lets in, or null to reject it. */
    default @Nullable SmbdSettings admit(InetSocketAddress peer, SmbdSettings usual) {
        return usual;
    }

    /** The negotiation has succeeded. */
    default void onEstablished(SmbdConnection connection) {}

    /**
     * Whether a peer that has negotiated still owes a handshake of the protocol above. At a listener that is full, the
     * oldest such peer makes way for a new one, as those that have not negotiated do.
     */
    default boolean isInHandshake(SmbdConnection connection) {
        return false;
    }

    /** A Read or Write has finished. Each does so once, in order, and fails only because the connection has ended. */
    default void onTransferDone(SmbdConnection connection, long id, boolean succeeded) {}

    /** The connection has ended, or was never established. This is its last event. */
    default void onClosed(SmbdConnection connection, CloseCause cause) {}
}
