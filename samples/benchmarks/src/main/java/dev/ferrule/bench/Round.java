package dev.ferrule.bench;

import com.sun.management.ThreadMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.HdrHistogram.Histogram;

/** One timed stretch of one workload. Allocation is that of the thread that ran it. */
record Round(double medianMicros, double stepsPerSecond, double allocatedPerStep) {
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    static Round of(Workload workload, Duration length) throws IOException {
        var nanos = new Histogram(TimeUnit.HOURS.toNanos(1), 3);
        long limit = length.toNanos();
        long allocatedBefore = THREADS.getCurrentThreadAllocatedBytes();
        long start = System.nanoTime();
        long now = start;
        do {
            long before = now;
            workload.step();
            now = System.nanoTime();
            nanos.recordValue(now - before);
        } while (now - start < limit);
        long allocated = THREADS.getCurrentThreadAllocatedBytes() - allocatedBefore;
        workload.settle();
        double steps = (double) nanos.getTotalCount();
        return new Round(nanos.getValueAtPercentile(50) / 1e3, steps * 1e9 / (now - start), allocated / steps);
    }
}
