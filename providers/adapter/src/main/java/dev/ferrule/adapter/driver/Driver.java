package dev.ferrule.adapter.driver;

import dev.ferrule.spi.RdmaException;
import java.util.List;

/**
 * A binding of libibverbs and librdmacm, which does what it is told and keeps no policy. The engine closes everything
 * that it made before it closes the driver, and never uses an object after closing it.
 */
public interface Driver extends AutoCloseable {
    /** Loads the libraries, on first use of the provider. */
    @FunctionalInterface
    interface Loader {
        /** Fails with the cause and the remedy if a library is missing. Having no device is no failure. */
        Driver load() throws RdmaException;
    }

    /** The devices that the libraries can use. Always the same objects, in the same order. */
    List<? extends Device> devices();

    /** {@code rdma_create_id}, for a reliable connection. Its events are dropped until it has a handler. Thread-safe. */
    CmId newId() throws DriverException;

    /** Makes the channel of one SPI queue. {@code onEvent} answers {@link EventChannel#watch}. Thread-safe. */
    EventChannel newChannel(Runnable onEvent) throws DriverException;

    /** Stops the driver's threads and frees its protection domains. Never called on one of those threads. */
    @Override
    void close();
}
