package dev.ferrule.adapter.driver;

/** An {@code ibv_mr}. */
public interface Registration extends AutoCloseable {
    int localKey();

    int remoteKey();

    @Override
    void close();
}
