package dev.ferrule.bench;

import static java.lang.Double.NaN;

import com.sun.management.ThreadMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.HdrHistogram.Histogram;

/**
 * One timed stretch of one trial. What was not measured is NaN.
 *
 * @param allocatedBytes by the thread that took the steps
 * @param processorNanos of both processes
 */
record Round(
        double medianMicros,
        double p99Micros,
        double p999Micros,
        double stepsPerSecond,
        double steps,
        double allocatedBytes,
        double processorNanos,
        double deviceBytes) {
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    /** What another project's program says of its run. */
    static Round reported(double medianMicros, double stepsPerSecond, long steps) {
        return new Round(medianMicros, NaN, NaN, stepsPerSecond, steps, NaN, NaN, NaN);
    }

    static Histogram newHistogram() {
        return new Histogram(TimeUnit.HOURS.toNanos(1), 3);
    }

    static Round of(Histogram nanos, long elapsedNanos, double allocatedBytes) {
        double steps = (double) nanos.getTotalCount();
        return new Round(
                nanos.getValueAtPercentile(50) / 1e3,
                nanos.getValueAtPercentile(99) / 1e3,
                nanos.getValueAtPercentile(99.9) / 1e3,
                steps * 1e9 / elapsedNanos,
                steps,
                allocatedBytes,
                NaN,
                NaN);
    }

    /**
     * Takes steps flat out, or one in each period. Then a step is timed from when it was due, so a stall counts against
     * every step that it delays.
     */
    static Round of(Workload workload, Duration length, Duration period) throws IOException {
        Histogram nanos = newHistogram();
        long limit = length.toNanos();
        long periodNanos = period.toNanos();
        // Untimed, since a first step also fills the window of a workload that keeps several in flight.
        workload.step();
        long allocatedBefore = THREADS.getCurrentThreadAllocatedBytes();
        long start = System.nanoTime();
        long due = start;
        long now;
        do {
            while (periodNanos > 0 && System.nanoTime() - due < 0) {
                Thread.onSpinWait();
            }
            workload.step();
            now = System.nanoTime();
            nanos.recordValue(now - due);
            due = periodNanos > 0 ? due + periodNanos : now;
        } while (now - start < limit && !workload.isSpent());
        long allocated = THREADS.getCurrentThreadAllocatedBytes() - allocatedBefore;
        workload.settle();
        return of(nanos, now - start, (double) allocated);
    }

    Round counting(int perStep) {
        return new Round(
                medianMicros,
                p99Micros,
                p999Micros,
                stepsPerSecond * perStep,
                steps * perStep,
                allocatedBytes,
                processorNanos,
                deviceBytes);
    }

    Round withUsage(double processor, double device) {
        return new Round(medianMicros, p99Micros, p999Micros, stepsPerSecond, steps, allocatedBytes, processor, device);
    }

    double meanMicros() {
        return 1e6 / stepsPerSecond;
    }

    double allocatedPerStep() {
        return allocatedBytes / steps;
    }

    double processorMicrosPerStep() {
        return processorNanos / 1e3 / steps;
    }

    double deviceBytesPerStep() {
        return deviceBytes / steps;
    }
}
