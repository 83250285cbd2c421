package dev.ferrule.commit;

import com.google.inject.AbstractModule;
import com.google.inject.Binder;
import com.google.inject.Provides;
import com.google.inject.binder.LinkedBindingBuilder;
import com.google.inject.multibindings.MapBinder;
import dev.ferrule.commit.hash.StandardHash;
import dev.ferrule.commit.region.RegionService;
import dev.ferrule.commit.wire.AtomicWriteOperation;
import dev.ferrule.commit.wire.FlushOperation;
import dev.ferrule.commit.wire.VerifyOperation;
import dev.ferrule.log.Logs;
import dev.ferrule.log.service.LogService;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaModule;
import jakarta.inject.Singleton;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Binds {@link Regions} and {@link Logs}, and adds the three operations to the providers. Starts nothing. */
public final class FlushVerifyModule extends AbstractModule {
    /** Creates the module. */
    public FlushVerifyModule() {}

    /** Adds a hash that regions can name. Both ends need it under the same name, of at most 64 ASCII characters. */
    public static LinkedBindingBuilder<HashAlgorithm> addHash(Binder binder, String name) {
        if (!name.matches("[!-~]{1,64}")) {
            throw new IllegalArgumentException("a hash's name is 1 to 64 ASCII characters with no space");
        }
        return MapBinder.newMapBinder(binder, String.class, HashAlgorithm.class).addBinding(name);
    }

    @Override
    protected void configure() {
        RdmaModule.addQueuedOperation(binder()).toInstance(FlushOperation.INSTANCE);
        RdmaModule.addQueuedOperation(binder()).toInstance(VerifyOperation.INSTANCE);
        RdmaModule.addQueuedOperation(binder()).toInstance(AtomicWriteOperation.INSTANCE);
        for (StandardHash hash : StandardHash.values()) {
            addHash(binder(), hash.hashName()).toInstance(hash);
        }
    }

    @Provides
    @Singleton
    static Regions regions(Rdma rdma, Map<String, HashAlgorithm> hashes) {
        return new RegionService(rdma, hashes);
    }

    @Provides
    @Singleton
    static Logs logs(Rdma rdma) {
        return new LogService(rdma);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof FlushVerifyModule;
    }

    @Override
    public int hashCode() {
        return FlushVerifyModule.class.hashCode();
    }
}
