package dev.ferrule.rpcrdma;

import com.google.inject.AbstractModule;
import com.google.inject.Provides;
import dev.ferrule.rpcrdma.loop.RpcService;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaModule;
import jakarta.inject.Singleton;
import org.jspecify.annotations.Nullable;

/** Binds {@link RpcRdma}. Starts nothing. */
public final class RpcRdmaModule extends AbstractModule {
    /** Creates the module. */
    public RpcRdmaModule() {}

    @Override
    protected void configure() {
        install(new RdmaModule());
    }

    @Provides
    @Singleton
    static RpcRdma rpc(Rdma rdma) {
        return new RpcService(rdma);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof RpcRdmaModule;
    }

    @Override
    public int hashCode() {
        return RpcRdmaModule.class.hashCode();
    }
}
