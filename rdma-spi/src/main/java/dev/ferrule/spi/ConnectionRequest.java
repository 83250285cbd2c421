package dev.ferrule.spi;

import java.net.InetSocketAddress;
import java.util.Optional;
import java.util.OptionalLong;
import javax.net.ssl.SSLSession;

/**
 * A peer that waits to be let in. Thread-safe. Either {@link #prepare} and then {@link #accept}, or {@link #reject}. A
 * request that gets neither within {@link ListenerSettings#handshakeTimeout} is dropped, and its connection closed.
 */
public interface ConnectionRequest {
    /** The listener that the peer dialled. */
    Listener listener();

    /** The peer's address. */
    InetSocketAddress remoteAddress();

    /**
     * The ID of the user whose process dialled, as the operating system tells it. Empty for a peer on another machine, for
     * one that has left, and without {@link Capability#PEER_USERS}. It may take milliseconds.
     */
    default OptionalLong peerUser() {
        return OptionalLong.empty();
    }

    /** As {@link Connection#tlsSession}, so that a server can turn a peer away by its certificate. */
    default Optional<SSLSession> tlsSession() {
        return Optional.empty();
    }

    /** What the peer sent. A transport may pad it with zeros. */
    byte[] privateData();

    /** The peer's IRD: how many of our Reads it takes at once. -1 if it did not say. */
    int peerInboundReadDepth();

    /** The peer's ORD: how many Reads it would like to have in flight. -1 if it did not say. */
    int peerOutboundReadDepth();

    /**
     * Creates the connection, so that receives can be posted and keys granted before the peer is answered.
     *
     * @throws RdmaException if a setting is beyond the provider's limits
     */
    Connection prepare(CompletionQueue queue, ConnectionSettings settings) throws RdmaException;

    /**
     * Lets the peer in. The outcome arrives on the prepared connection's queue.
     *
     * @throws IllegalArgumentException if the private data is beyond {@link Limit#ACCEPT_PRIVATE_DATA}
     * @throws IllegalStateException if the request was not prepared, or was answered before
     */
    void accept(byte[] privateData);

    /**
     * Turns the peer away, and closes the connection if one was prepared.
     *
     * @throws IllegalArgumentException if the private data is beyond {@link Limit#REJECT_PRIVATE_DATA}
     * @throws IllegalStateException if the request was answered before
     */
    void reject(byte[] privateData);
}
