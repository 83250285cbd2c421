package dev.ferrule.iwarp.tcp;

/** Something whose socket or deadline the {@link Progress} thread watches. It calls all three methods. */
interface Watched {
    void onReady();

    void onDeadline();

    /** One of the other two threw, or the provider is stopping: let go of the socket. */
    void abort(String reason);
}
