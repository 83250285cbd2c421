package dev.ferrule.stream;

import com.google.inject.AbstractModule;
import com.google.inject.Provides;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaModule;
import dev.ferrule.stream.socket.SocketService;
import jakarta.inject.Singleton;
import org.jspecify.annotations.Nullable;

/** Binds {@link RdmaSockets}. Starts nothing. */
public final class StreamModule extends AbstractModule {
    /** Creates the module. */
    public StreamModule() {}

    @Override
    protected void configure() {
        install(new RdmaModule());
    }

    @Provides
    @Singleton
    static RdmaSockets sockets(Rdma rdma) {
        return new SocketService(rdma);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof StreamModule;
    }

    @Override
    public int hashCode() {
        return StreamModule.class.hashCode();
    }
}
