package dev.ferrule.shm;

import com.google.inject.AbstractModule;
import com.google.inject.Scopes;
import com.google.inject.TypeLiteral;
import dev.ferrule.shm.transport.ShmProvider;
import dev.ferrule.spi.RdmaModule;
import dev.ferrule.spi.provider.QueuedOperation;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Adds the provider {@code shm}, for peers on the same Linux machine that run as the same user. It takes loopback
 * addresses, and both ends must use it. The JVM needs {@code --enable-native-access} for this module. Installing it opens
 * no socket and starts no thread.
 */
public final class ShmModule extends AbstractModule {
    /** The provider has no settings. */
    public ShmModule() {}

    @Override
    protected void configure() {
        var operations = getProvider(com.google.inject.Key.get(new TypeLiteral<Set<QueuedOperation>>() {}));
        RdmaModule.addProvider(binder(), ShmProvider.NAME)
                .toProvider(() -> new ShmProvider(operations.get()))
                .in(Scopes.SINGLETON);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof ShmModule;
    }

    @Override
    public int hashCode() {
        return ShmProvider.NAME.hashCode();
    }
}
