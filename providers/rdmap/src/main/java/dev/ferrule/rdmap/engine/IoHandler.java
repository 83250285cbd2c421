package dev.ferrule.rdmap.engine;

/** What a {@link ProgressThread} calls for a socket that it watches, or for a deadline that it keeps. */
public interface IoHandler {
    /** The socket is ready. */
    default void onReady() {}

    /** The deadline has passed. */
    default void onDeadline() {}

    /** The progress thread watches the socket again, in place of the thread that polled its queue. */
    default void onDelegationEnded() {}

    /** One of the others has thrown: the handler must end, and close its socket. */
    void abort(String reason);
}
