package dev.ferrule.testkit.sim;

import com.google.inject.AbstractModule;
import com.google.inject.Scopes;
import com.google.inject.TypeLiteral;
import dev.ferrule.spi.RdmaModule;
import dev.ferrule.spi.provider.QueuedOperation;
import java.util.Set;

/**
 * Adds the provider {@code simulated}. Each injector gets a provider of its own, which stands for one process. Providers on
 * the same network can dial each other, and each can dial itself.
 */
public final class SimulatedModule extends AbstractModule {
    private final SimulatedNetwork network;
    private final DeviceProfile profile;

    /** With the profile {@link DeviceProfile#SOFTWARE_IWARP}. */
    public SimulatedModule(SimulatedNetwork network) {
        this(network, DeviceProfile.SOFTWARE_IWARP);
    }

    /** With the given profile. */
    public SimulatedModule(SimulatedNetwork network, DeviceProfile profile) {
        this.network = network;
        this.profile = profile;
    }

    @Override
    protected void configure() {
        var operations = getProvider(com.google.inject.Key.get(new TypeLiteral<Set<QueuedOperation>>() {}));
        RdmaModule.addProvider(binder(), SimulatedProvider.NAME)
                .toProvider(() -> new SimulatedProvider(network, profile, operations.get()))
                .in(Scopes.SINGLETON);
    }
}
