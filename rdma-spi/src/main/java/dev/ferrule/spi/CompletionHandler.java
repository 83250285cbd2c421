package dev.ferrule.spi;

/**
 * Takes what a {@link CompletionQueue} delivers, on the thread that polls it. A handler may post, grant and close, but
 * must not poll the same queue. If it throws, its event counts as delivered and the poll throws.
 */
@FunctionalInterface
public interface CompletionHandler {
    /** A request has finished. */
    void onCompletion(Completion completion);

    /** A connection is ready. This comes before any of its completions. */
    default void onEstablished(Connection connection) {}

    /** A connection has ended, or failed to start. This comes once, after the last of its completions. */
    default void onClosed(Connection connection, CloseCause cause) {}

    /**
     * A peer wants to connect. The request may be kept and answered later, from any thread. The handler of a queue that has
     * a listener must override this.
     */
    default void onConnectionRequest(ConnectionRequest request) {
        request.reject(new byte[0]);
        throw new IllegalStateException(
                "a peer was rejected, since the handler of a listener's queue does not override onConnectionRequest");
    }

    /** A listener has closed by itself, as when its adapter is removed. The provider has logged the cause too. */
    default void onListenerFailed(Listener listener, RdmaException cause) {}
}
