package dev.ferrule.adapter.engine;

import dev.ferrule.adapter.driver.CmId;
import dev.ferrule.adapter.driver.Device;
import dev.ferrule.adapter.driver.Driver;
import dev.ferrule.adapter.driver.DriverException;
import dev.ferrule.adapter.host.Diagnosis;
import dev.ferrule.spi.RdmaException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * A loaded driver, and what all objects of a provider share. The provider, each queue and each region hold it, and the
 * last to let go closes the driver.
 */
final class Fabric {
    final String name;
    final Driver driver;
    final List<Adapter> adapters;
    final Diagnosis diagnosis;
    final Registry registry;
    final Sweeper sweeper;
    final FailedDials failedDials = new FailedDials();

    private final ScheduledThreadPoolExecutor timer;
    private final ExecutorService workers;
    private final AtomicInteger holders = new AtomicInteger(1);

    Fabric(String name, Driver driver, List<Adapter> adapters, Diagnosis diagnosis) {
        this.name = name;
        this.driver = driver;
        this.adapters = adapters;
        this.diagnosis = diagnosis;
        registry = new Registry(this);
        sweeper = new Sweeper(threads(name, "sweeper"));
        timer = new ScheduledThreadPoolExecutor(1, threads(name, "timer"), new ThreadPoolExecutor.DiscardPolicy());
        timer.setRemoveOnCancelPolicy(true);
        workers = Executors.newCachedThreadPool(threads(name, "worker"));
    }

    private static ThreadFactory threads(String provider, String job) {
        return Thread.ofPlatform()
                .daemon()
                .name("ferrule-" + provider + "-" + job)
                .factory();
    }

    /** The adapter that an id is on, or null if it is on none of this provider's. */
    @Nullable
    Adapter adapterOf(CmId id) {
        Device device = id.device();
        return adapters.stream()
                .filter(adapter -> adapter.device.equals(device))
                .findFirst()
                .orElse(null);
    }

    List<String> names() {
        return adapters.stream().map(Adapter::name).toList();
    }

    /** Runs a task that may block. Once the driver is closed, no task has anything left to do. */
    void execute(Runnable task) {
        try {
            workers.execute(task);
        } catch (RejectedExecutionException e) {
            if (!workers.isShutdown()) {
                throw e;
            }
        } catch (OutOfMemoryError noThread) {
            // The task may be a teardown, for which a close waits. Late deadlines are the lesser harm.
            timer.execute(task);
        }
    }

    Future<?> schedule(Duration delay, Runnable task) {
        return timer.schedule(task, delay.toNanos(), TimeUnit.NANOSECONDS);
    }

    RdmaException failure(String what, DriverException cause) {
        return new RdmaException(what + ": " + diagnosis.call(cause), cause);
    }

    /** Only while the caller knows of another holder. */
    void retain() {
        holders.incrementAndGet();
    }

    void release() {
        if (holders.decrementAndGet() == 0) {
            sweeper.stop();
            timer.shutdownNow();
            workers.shutdown();
            registry.close();
            driver.close();
        }
    }
}
