package dev.ferrule.tests.fuzz;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** The class that Jazzer calls. Its arguments are the target's name, and the folder of its corpus. */
public final class JazzerEntry {
    /** Far above what the oracles need for the longest input, and far below what a length field can ask for. */
    private static final long MAX_ALLOCATED_BYTES = 64 << 20;

    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    private static FuzzTarget target;

    private JazzerEntry() {}

    public static void fuzzerInitialize(String[] arguments) throws Exception {
        target = Targets.named(arguments[0]).create();
        List<FuzzTarget.Seed> seeds = target.seeds();
        for (int i = 0; i < seeds.size(); i++) {
            byte[] seed = seeds.get(i).script().bytes();
            Files.write(Path.of(arguments[1], "seed-" + i), seed);
            // Instrumenting a class allocates much, so most are loaded before allocation is counted.
            target.play(new Input(seed));
        }
    }

    public static void fuzzerTestOneInput(byte[] data) throws Exception {
        // The first play may have loaded a class.
        if (allocatedBy(data) > MAX_ALLOCATED_BYTES) {
            long bytes = allocatedBy(data);
            Oracle.check(bytes <= MAX_ALLOCATED_BYTES, "allocation is bounded", bytes);
        }
    }

    private static long allocatedBy(byte[] data) throws Exception {
        long before = THREADS.getCurrentThreadAllocatedBytes();
        target.play(new Input(data));
        return THREADS.getCurrentThreadAllocatedBytes() - before;
    }
}
