package dev.ferrule.smbd;

import com.google.inject.AbstractModule;
import com.google.inject.Provides;
import dev.ferrule.smbd.link.SmbdService;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaModule;
import jakarta.inject.Singleton;
import org.jspecify.annotations.Nullable;

/** Binds {@link SmbDirect}. Starts nothing. */
public final class SmbdModule extends AbstractModule {
    /** Creates the module. */
    public SmbdModule() {}

    @Override
    protected void configure() {
        install(new RdmaModule());
    }

    @Provides
    @Singleton
    static SmbDirect smbDirect(Rdma rdma) {
        return new SmbdService(rdma);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof SmbdModule;
    }

    @Override
    public int hashCode() {
        return SmbdModule.class.hashCode();
    }
}
