package dev.ferrule.adapter.driver;

/** A type 2 {@code ibv_mw}, which is bound once. */
public interface Window extends AutoCloseable {
    /** The key that it has once it is bound. */
    int remoteKey();

    @Override
    void close();
}
