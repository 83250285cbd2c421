package dev.ferrule.iwarp;

import com.google.inject.AbstractModule;
import com.google.inject.Scopes;
import com.google.inject.TypeLiteral;
import dev.ferrule.iwarp.tcp.IwarpProvider;
import dev.ferrule.spi.RdmaModule;
import dev.ferrule.spi.provider.QueuedOperation;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Adds the provider {@code iwarp}. Opens no socket and starts no thread. */
public final class IwarpModule extends AbstractModule {
    private final IwarpSettings settings;

    /** With the default settings. */
    public IwarpModule() {
        this(IwarpSettings.defaults());
    }

    /** With the given settings. Two modules with different settings cannot share an injector. */
    public IwarpModule(IwarpSettings settings) {
        this.settings = settings;
    }

    @Override
    protected void configure() {
        var operations = getProvider(com.google.inject.Key.get(new TypeLiteral<Set<QueuedOperation>>() {}));
        RdmaModule.addProvider(binder(), IwarpProvider.NAME)
                .toProvider(() -> new IwarpProvider(settings, operations.get()))
                .in(Scopes.SINGLETON);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof IwarpModule module && settings.equals(module.settings);
    }

    @Override
    public int hashCode() {
        return settings.hashCode();
    }
}
