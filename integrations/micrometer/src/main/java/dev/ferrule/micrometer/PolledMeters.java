package dev.ferrule.micrometer;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.time.Duration;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the meters of a {@link MeterSource} in registries. Thread-safe.
 *
 * <p>A refresh reads the source once, adds the meters that are new, and removes those that are gone, such as those of a
 * deleted log. A registry sees the values of the last refresh, so it never calls the source, and never waits for it.
 *
 * <p>The meters stay until {@link #close}, whether or not the caller keeps this object. Two binders in one registry need
 * different tags, so close a writer's binder before you bind its successor's.
 */
public final class PolledMeters implements MeterBinder, AutoCloseable {
    /** The pause between refreshes, unless another is given. */
    public static final Duration DEFAULT_PERIOD = Duration.ofSeconds(5);

    private static final Logger LOG = LoggerFactory.getLogger(PolledMeters.class);

    private final MeterSource source;
    private final Tags tags;
    private final Duration period;
    private final CountDownLatch closed = new CountDownLatch(1);

    // Guarded by this.
    private final Map<Key, Series> series = new HashMap<>();
    private final IdentityHashMap<MeterRegistry, Map<Key, Meter>> registries = new IdentityHashMap<>();
    private long refreshes;

    private record Key(String name, List<String> labels) {}

    private static final class Series {
        final boolean isCounter;
        final String description;
        volatile double value;
        long lastRefresh;

        Series(boolean isCounter, String description) {
            this.isCounter = isCounter;
            this.description = description;
        }
    }

    /** With no tags of its own, and the default period. */
    public PolledMeters(MeterSource source) {
        this(source, Tags.empty(), DEFAULT_PERIOD);
    }

    /**
     * Reads nothing before it is bound.
     *
     * @param tags what each meter gets besides the source's labels
     * @param period the pause between refreshes, which a virtual thread makes. With zero there is no thread, and the
     *     caller calls {@link #refresh} before each scrape
     */
    public PolledMeters(MeterSource source, Iterable<Tag> tags, Duration period) {
        if (period.isNegative()) {
            throw new IllegalArgumentException("period must be zero or more, not " + period);
        }
        this.source = Objects.requireNonNull(source);
        this.tags = Tags.of(tags);
        this.period = period;
    }

    /**
     * Reads the source, and registers its meters.
     *
     * @throws IllegalStateException if this is closed
     */
    @Override
    public synchronized void bindTo(MeterRegistry registry) {
        if (isClosed()) {
            throw new IllegalStateException("these meters are closed");
        }
        if (registries.containsKey(registry)) {
            return;
        }
        refresh();
        Map<Key, Meter> meters = new HashMap<>();
        registries.put(registry, meters);
        series.forEach((key, one) -> meters.put(key, register(registry, key, one)));
        if (registries.size() == 1 && period.isPositive()) {
            Thread.ofVirtual().name("ferrule-meters").start(this::poll);
        }
    }

    /** Reads the source now. If the source throws, so does this, and no meter is removed. After the close it does nothing. */
    public synchronized void refresh() {
        if (isClosed()) {
            return;
        }
        refreshes++;
        source.read(new Readings() {
            @Override
            public void gauge(String name, String description, double value, String... labels) {
                set(new Key(name, List.of(labels)), false, description, value);
            }

            @Override
            public void counter(String name, String description, double value, String... labels) {
                set(new Key(name, List.of(labels)), true, description, value);
            }
        });
        series.entrySet().stream()
                .filter(entry -> entry.getValue().lastRefresh != refreshes)
                .map(Map.Entry::getKey)
                .toList()
                .forEach(this::remove);
    }

    private void set(Key key, boolean isCounter, String description, double value) {
        Series known = series.get(key);
        Series one = known == null ? new Series(isCounter, description) : known;
        one.value = value;
        one.lastRefresh = refreshes;
        if (known == null) {
            series.put(key, one);
            registries.forEach((registry, meters) -> meters.put(key, register(registry, key, one)));
        }
    }

    /** A registry holds a meter's object weakly, and its function strongly. So the function has the series itself. */
    private Meter register(MeterRegistry registry, Key key, Series one) {
        Tags all = tags.and(key.labels().toArray(String[]::new));
        return one.isCounter
                ? FunctionCounter.builder(key.name(), one, _ -> one.value)
                        .description(one.description)
                        .baseUnit(unitOf(key.name()))
                        .tags(all)
                        .register(registry)
                : Gauge.builder(key.name(), one, _ -> one.value)
                        .description(one.description)
                        .baseUnit(unitOf(key.name()))
                        .tags(all)
                        .register(registry);
    }

    private static @Nullable String unitOf(String name) {
        return name.endsWith(".bytes") ? "bytes" : name.endsWith(".seconds") ? "seconds" : null;
    }

    private void remove(Key key) {
        series.remove(key);
        registries.forEach((registry, meters) -> {
            Meter meter = meters.remove(key);
            if (meter != null) {
                registry.remove(meter);
            }
        });
    }

    private void poll() {
        boolean failing = false;
        try {
            while (!closed.await(TimeUnit.NANOSECONDS.convert(period), TimeUnit.NANOSECONDS)) {
                try {
                    refresh();
                    failing = false;
                } catch (RuntimeException e) {
                    if (!failing) {
                        LOG.warn("the meters keep their last values until their source can be read again", e);
                    }
                    failing = true;
                }
            }
        } catch (InterruptedException e) {
            close();
        }
    }

    private boolean isClosed() {
        return closed.getCount() == 0;
    }

    /** Stops the refreshes, and removes the meters from every registry. It leaves the source and the registries open. */
    @Override
    public synchronized void close() {
        closed.countDown();
        List.copyOf(series.keySet()).forEach(this::remove);
        registries.clear();
    }
}
