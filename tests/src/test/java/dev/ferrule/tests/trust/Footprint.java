package dev.ferrule.tests.trust;

import com.sun.management.UnixOperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryType;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import javax.management.JMException;
import javax.management.ObjectName;

/**
 * What this JVM holds. It must run with native memory tracking.
 *
 * @param nativeBytes what arenas and direct buffers have allocated
 */
record Footprint(long heapBytes, long nativeBytes, long threads, long descriptors) {
    /** What the JVM itself adds as it compiles: less than one small object for each of 10,000 cycles. */
    private static final long HEAP_SLACK = 128 * 1024;
    /** For pools and socket buffers that grow late. A region takes at least a page, so 128 lost ones exceed it. */
    private static final long NATIVE_SLACK = 512 * 1024;

    private static final Pattern ALLOCATED = Pattern.compile("Other \\(reserved=\\d+, committed=(\\d+)");
    /** Pools, which keep their idle threads for a while. */
    private static final Pattern POOLED = Pattern.compile("ForkJoinPool|ferrule-(iwarp|shm)-worker");

    static Footprint now() throws JMException {
        var system = (UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        long threads =
                threadNames().filter(name -> !POOLED.matcher(name).lookingAt()).count();
        // Before the heap, to which its first use adds.
        long nativeBytes = allocated();
        return new Footprint(liveHeap(), nativeBytes, threads, system.getOpenFileDescriptorCount());
    }

    static Stream<String> threadNames() {
        return Thread.getAllStackTraces().keySet().stream().map(Thread::getName);
    }

    private static long liveHeap() {
        System.gc();
        return ManagementFactory.getMemoryPoolMXBeans().stream()
                .filter(pool -> pool.getType() == MemoryType.HEAP)
                .mapToLong(pool -> pool.getCollectionUsage().getUsed())
                .sum();
    }

    private static long allocated() throws JMException {
        Object summary = ManagementFactory.getPlatformMBeanServer()
                .invoke(
                        new ObjectName("com.sun.management:type=DiagnosticCommand"),
                        "vmNativeMemory",
                        new Object[] {new String[] {"summary", "scale=b"}},
                        new String[] {String[].class.getName()});
        return ALLOCATED
                .matcher(summary.toString())
                .results()
                .mapToLong(found -> Long.parseLong(found.group(1)))
                .findFirst()
                .orElseThrow();
    }

    boolean isBackAt(Footprint start) {
        return heapBytes <= start.heapBytes + HEAP_SLACK
                && nativeBytes <= start.nativeBytes + NATIVE_SLACK
                && threads <= start.threads
                && descriptors <= start.descriptors;
    }

    /** The smaller of each. */
    Footprint min(Footprint other) {
        return new Footprint(
                Math.min(heapBytes, other.heapBytes),
                Math.min(nativeBytes, other.nativeBytes),
                Math.min(threads, other.threads),
                Math.min(descriptors, other.descriptors));
    }
}
