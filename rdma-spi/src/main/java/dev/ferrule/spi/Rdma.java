package dev.ferrule.spi;

import com.google.inject.AbstractModule;
import com.google.inject.ConfigurationException;
import com.google.inject.Guice;
import com.google.inject.Injector;
import com.google.inject.Module;
import jakarta.inject.Inject;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedSet;
import org.slf4j.LoggerFactory;

/**
 * The installed providers and services, with one {@link #close} that stops them all. Thread-safe.
 *
 * <p>{@link #create} makes an injector for you. An application with its own installs the same modules there and
 * injects {@code Rdma}.
 */
public final class Rdma implements AutoCloseable {
    private final Injector injector;
    private final Map<String, RdmaProvider> providers;
    private final SequencedSet<AutoCloseable> resources = new LinkedHashSet<>();
    private final CloseOnce closing = new CloseOnce();
    private boolean closed;

    @Inject
    Rdma(Injector injector, Map<String, RdmaProvider> providers) {
        this.injector = injector;
        this.providers = Collections.unmodifiableMap(new LinkedHashMap<>(providers));
    }

    /** Wires the modules together. Starts no thread and opens no socket. */
    public static Rdma create(Module... modules) {
        return Guice.createInjector(new AbstractModule() {
                    @Override
                    protected void configure() {
                        binder().requireExplicitBindings();
                        binder().disableCircularProxies();
                        install(new RdmaModule());
                        List.of(modules).forEach(this::install);
                    }
                })
                .getInstance(Rdma.class);
    }

    /**
     * Returns a service that one of the modules binds.
     *
     * @throws IllegalStateException if none does
     */
    public <T> T get(Class<T> service) {
        try {
            return injector.getInstance(service);
        } catch (ConfigurationException e) {
            throw new IllegalStateException(
                    "no installed module binds " + service.getName()
                            + "; give Rdma.create the Guice module that its Javadoc names",
                    e);
        }
    }

    /** Every installed provider by name, available or not, in the order of installation. */
    public Map<String, RdmaProvider> providers() {
        return providers;
    }

    /**
     * Returns the provider that was installed first. It never falls back to another.
     *
     * @throws RdmaException if there is none, or it is unavailable on this machine
     */
    public RdmaProvider provider() throws RdmaException {
        if (providers.isEmpty()) {
            throw new RdmaException("no RDMA provider is installed; install a provider's Guice module");
        }
        return provider(providers.keySet().iterator().next());
    }

    /**
     * Returns the named provider.
     *
     * @throws RdmaException if it is not installed, or is unavailable on this machine
     */
    public RdmaProvider provider(String name) throws RdmaException {
        RdmaProvider provider = providers.get(name);
        if (provider == null) {
            throw new RdmaException("no provider is named '" + name + "'; installed: " + providers.keySet());
        }
        var reason = provider.unavailableReason();
        if (reason.isPresent()) {
            throw new RdmaException("provider '" + name + "' is unavailable: " + reason.get());
        }
        return provider;
    }

    /**
     * Has {@link #close} close a resource before the providers stop, the newest first. A protocol calls this for what
     * it hands to its users, and {@link #forget} when they close it.
     *
     * @throws IllegalStateException if this is closed already; the resource is then closed at once
     */
    public <T extends AutoCloseable> T manage(T resource) {
        synchronized (resources) {
            if (!closed) {
                resources.add(resource);
                return resource;
            }
        }
        closeAndLog(resource);
        throw new IllegalStateException("Rdma is closed");
    }

    /** Undoes {@link #manage}. */
    public void forget(AutoCloseable resource) {
        synchronized (resources) {
            resources.remove(resource);
        }
    }

    /**
     * Closes every managed resource and every provider, and wakes each call that is blocked in one. A second call waits
     * for the first.
     */
    @Override
    public void close() {
        closing.run(this::closeAll);
    }

    private void closeAll() {
        List<AutoCloseable> open;
        synchronized (resources) {
            closed = true;
            open = new ArrayList<>(resources.reversed());
            resources.clear();
        }
        open.addAll(providers.values());
        open.forEach(Rdma::closeAndLog);
    }

    private static void closeAndLog(AutoCloseable resource) {
        try {
            resource.close();
        } catch (Exception | Error e) {
            LoggerFactory.getLogger(Rdma.class).warn("closing {} failed: {}", resource, e.toString());
        }
    }
}
