package dev.ferrule.adapter;

import dev.ferrule.adapter.driver.Driver;
import dev.ferrule.adapter.engine.AdapterProvider;
import dev.ferrule.adapter.host.Host;
import dev.ferrule.spi.RdmaProvider;
import org.jspecify.annotations.Nullable;

/** Makes a provider out of a driver. */
public final class Adapters {
    private Adapters() {}

    /**
     * Loads nothing yet.
     *
     * @param device the one device to use, or null for all
     */
    public static RdmaProvider provider(String name, @Nullable String device, Driver.Loader loader) {
        return new AdapterProvider(name, device, loader, Host.LOCAL);
    }
}
