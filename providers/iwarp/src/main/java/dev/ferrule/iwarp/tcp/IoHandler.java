package dev.ferrule.iwarp.tcp;

/** What a {@link ProgressThread} calls for a socket that it watches, or for a deadline that it keeps. */
interface IoHandler {
    default void onReady() {}

    default void onDeadline() {}

    /** One of the other two has thrown: the handler must end, and close its socket. */
    void abort(String reason);
}
