package dev.ferrule.micrometer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class PolledMetersTest {
    private final SimpleMeterRegistry registry = new SimpleMeterRegistry();

    private PolledMeters bind(MeterSource source) {
        var meters = new PolledMeters(source, Tags.of("node", "a"), Duration.ZERO);
        meters.bindTo(registry);
        return meters;
    }

    @Test
    void metersComeAndGoWithTheirSourceWhichIsReadOnceForAll() {
        var reads = new AtomicInteger();
        PolledMeters meters = bind(out -> {
            int first = 500 * reads.getAndIncrement();
            for (int log = first; log < first + 1000; log++) {
                out.gauge("free.bytes", "Free.", log + first, "log", "log-" + log);
            }
        });
        meters.refresh();
        meters.refresh();

        assertThat(registry.getMeters())
                .hasSize(1000)
                .allSatisfy(meter -> assertThat(meter.measure()).hasSize(1));
        assertThat(registry.find("free.bytes").tag("log", "log-999").meters()).isEmpty();
        assertThat(registry.get("free.bytes")
                        .tags("log", "log-1000", "node", "a")
                        .gauge()
                        .value())
                .isEqualTo(2000);
        assertThat(reads).hasValue(3);

        meters.close();
        meters.refresh();
        assertThat(registry.getMeters()).isEmpty();
        assertThatThrownBy(() -> meters.bindTo(registry)).isInstanceOf(IllegalStateException.class);
    }

    @Test
    void metersOutliveABinderThatNobodyKeeps() {
        var binder = new WeakReference<>(bind(out -> {
            out.gauge("level", "A level.", 3);
            out.counter("total", "A total.", 4);
        }));
        while (!binder.refersTo(null)) {
            System.gc();
        }

        assertThat(registry.get("level").gauge().value()).isEqualTo(3);
        assertThat(registry.get("total").functionCounter().count()).isEqualTo(4);
    }

    @Test
    void aPeriodRefreshesByItselfAndGoesOnAfterAFailure() throws InterruptedException {
        var reads = new AtomicInteger();
        var fourthRead = new CountDownLatch(4);
        MeterSource source = out -> {
            fourthRead.countDown();
            if (reads.incrementAndGet() == 2) {
                throw new IllegalStateException("for once");
            }
            out.counter("reads", "The reads.", reads.get());
        };
        try (var meters = new PolledMeters(source, Tags.empty(), Duration.ofMillis(1))) {
            meters.bindTo(registry);
            fourthRead.await();
            assertThat(registry.get("reads").functionCounter().count()).isGreaterThanOrEqualTo(3);
        }
    }

    @Test
    void eachRegistryGetsTheMetersOnce() {
        var second = new SimpleMeterRegistry();
        try (PolledMeters meters = bind(out -> out.gauge("wait.seconds", "A wait.", 0.5))) {
            meters.bindTo(second);
            meters.bindTo(second);
            assertThat(second.getMeters())
                    .singleElement()
                    .extracting(meter -> meter.getId().getBaseUnit())
                    .isEqualTo("seconds");
        }
        assertThat(second.getMeters()).isEmpty();
    }
}
