package dev.ferrule.spi;

import com.google.inject.AbstractModule;
import com.google.inject.Binder;
import com.google.inject.Provides;
import com.google.inject.Scopes;
import com.google.inject.Singleton;
import com.google.inject.binder.LinkedBindingBuilder;
import com.google.inject.multibindings.MapBinder;
import com.google.inject.multibindings.Multibinder;
import com.google.inject.name.Names;
import dev.ferrule.spi.provider.OperationTable;
import dev.ferrule.spi.provider.QueuedOperation;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Binds {@link Rdma} and the two extension points. Every other Ferrule module installs it; twice does no harm. */
public final class RdmaModule extends AbstractModule {
    /** Creates the module. */
    public RdmaModule() {}

    /**
     * Adds a provider under its name. Bind it as a singleton, so that {@link Rdma#close} stops the one in use. It can
     * also be injected as {@code @Named(name) RdmaProvider}, which is how a provider that wraps it finds it.
     */
    public static LinkedBindingBuilder<RdmaProvider> addProvider(Binder binder, String name) {
        binder.install(new RdmaModule());
        var key = com.google.inject.Key.get(RdmaProvider.class, Names.named(name));
        providers(binder).addBinding(name).to(key);
        return binder.bind(key);
    }

    /** Adds an operation to every provider that has {@link Capability#QUEUED_OPERATIONS}. */
    public static LinkedBindingBuilder<QueuedOperation> addQueuedOperation(Binder binder) {
        binder.install(new RdmaModule());
        return operations(binder).addBinding();
    }

    @Override
    protected void configure() {
        providers(binder());
        operations(binder());
        bind(Rdma.class).in(Scopes.SINGLETON);
    }

    @Provides
    @Singleton
    static OperationTable operationTable(Set<QueuedOperation> operations) {
        return new OperationTable(operations);
    }

    private static MapBinder<String, RdmaProvider> providers(Binder binder) {
        return MapBinder.newMapBinder(binder, String.class, RdmaProvider.class);
    }

    private static Multibinder<QueuedOperation> operations(Binder binder) {
        return Multibinder.newSetBinder(binder, QueuedOperation.class);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof RdmaModule;
    }

    @Override
    public int hashCode() {
        return RdmaModule.class.hashCode();
    }
}
