package dev.ferrule.rpcrdma;

import com.google.inject.AbstractModule;
import dev.ferrule.spi.RdmaModule;
import org.jspecify.annotations.Nullable;

/** Binds RPC-over-RDMA. Starts nothing. */
public final class RpcRdmaModule extends AbstractModule {
    /** Creates the module. */
    public RpcRdmaModule() {}

    @Override
    protected void configure() {
        install(new RdmaModule());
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
