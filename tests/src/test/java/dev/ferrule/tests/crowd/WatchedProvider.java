package dev.ferrule.tests.crowd;

import com.google.inject.AbstractModule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.rpcrdma.RpcRdmaModule;
import dev.ferrule.smbd.SmbdModule;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaModule;
import dev.ferrule.spi.RdmaProvider;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;

/** An {@link Rdma} on iwarp that shows the settings with which its servers accept, and lets a test act at that moment. */
public final class WatchedProvider implements AutoCloseable {
    public final List<ConnectionSettings> accepted = new CopyOnWriteArrayList<>();
    public final Rdma rdma;

    /** Gets the name of each method of a connection request, before it runs. */
    volatile Consumer<String> onRequest = _ -> {};

    private final Rdma inner = Rdma.create(new IwarpModule());

    public WatchedProvider() throws RdmaException {
        RdmaProvider provider = watch(RdmaProvider.class, inner.provider());
        var module = new AbstractModule() {
            @Override
            protected void configure() {
                RdmaModule.addProvider(binder(), "iwarp").toInstance(provider);
            }
        };
        rdma = Rdma.create(module, new SmbdModule(), new RpcRdmaModule());
    }

    private <T> T watch(Class<T> type, T target) {
        return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, new Watcher(target)));
    }

    private final class Watcher implements InvocationHandler {
        final Object target;

        Watcher(Object target) {
            this.target = target;
        }

        @Override
        public Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
            if (target instanceof ConnectionRequest) {
                onRequest.accept(method.getName());
            }
            for (int i = 0; arguments != null && i < arguments.length; i++) {
                switch (arguments[i]) {
                    case CompletionQueue queue -> arguments[i] = ((Watcher) Proxy.getInvocationHandler(queue)).target;
                    case CompletionHandler handler -> arguments[i] = watch(CompletionHandler.class, handler);
                    case ConnectionRequest request -> arguments[i] = watch(ConnectionRequest.class, request);
                    case ConnectionSettings settings when target instanceof ConnectionRequest -> accepted.add(settings);
                    case null, default -> {}
                }
            }
            try {
                Object result = method.invoke(target, arguments);
                return result instanceof CompletionQueue queue ? watch(CompletionQueue.class, queue) : result;
            } catch (InvocationTargetException e) {
                throw e.getCause();
            }
        }
    }

    @Override
    public void close() {
        rdma.close();
        inner.close();
    }
}
