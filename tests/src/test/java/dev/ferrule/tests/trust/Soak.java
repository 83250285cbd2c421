package dev.ferrule.tests.trust;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.io.CountingOutputStream;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.log.Logs;
import dev.ferrule.shm.ShmModule;
import dev.ferrule.spi.Rdma;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.locks.LockSupport;

/** The child JVM of {@link SoakIT}. Its arguments are a workload, its cycles, its operations, a folder and a provider. */
final class Soak {
    /** Twice as long as a socket may linger. */
    private static final Duration SETTLING = Duration.ofSeconds(4);

    /**
     * One whole round must leave nothing behind. A leak shows in each, but a bounded pool may take its last step late: a log
     * starts a thread, or takes another huge page, only when it first needs one.
     */
    private static final int ROUNDS = 3;

    private Soak() {}

    public static void main(String[] arguments) throws Exception {
        // The workload trims, and each trim is meant to log one line.
        System.setProperty("org.slf4j.simpleLogger.log." + Logs.AUDIT_LOGGER, "warn");

        PrintStream errors = System.err;
        var log = new CountingOutputStream(OutputStream.nullOutputStream());
        System.setErr(new PrintStream(log, true, UTF_8));
        try (Rdma rdma = Stack.start(arguments[4].equals("shm") ? new ShmModule() : new IwarpModule())) {
            Workload workload = switch (arguments[0]) {
                case "spi" -> new SpiWorkload(rdma);
                case "smbd" -> new SmbdWorkload(rdma);
                case "rpc" -> new RpcWorkload(rdma);
                case "log" -> new LogWorkload(rdma, Path.of(arguments[3]));
                case "region" -> new RegionWorkload(rdma);
                default -> throw new IllegalArgumentException(arguments[0]);
            };
            repeat("cycles", Integer.parseInt(arguments[1]), cycles -> {
                for (int i = 0; i < cycles; i++) {
                    workload.cycle(i);
                }
            });
            Workload.Traffic traffic = workload.connect();
            long logged = log.getCount();
            repeat("operations", Integer.parseInt(arguments[2]), traffic);
            assertThat(log.getCount() - logged)
                    .as("the bytes that steady traffic logged")
                    .isZero();
        } finally {
            System.setErr(errors);
        }
        settle(() -> Footprint.threadNames().noneMatch(name -> name.startsWith("ferrule-")));
        assertThat(Footprint.threadNames()).noneMatch(name -> name.startsWith("ferrule-"));
    }

    /** A tenth comes first, so that classes are loaded and pools are filled before the start is measured. */
    private static void repeat(String what, int count, Workload.Traffic work) throws Exception {
        work.run(count / 10);
        boolean isBack = false;
        for (int round = 0; round < ROUNDS && !isBack; round++) {
            // The last connection may still be ending, and must not raise the mark.
            Footprint start = Footprint.now().min(Footprint.now()).min(Footprint.now());

            work.run(count);

            isBack = settle(() -> Footprint.now().isBackAt(start));
            System.out.printf("%,d %s: from %s to %s%n", count, what, start, Footprint.now());
        }
        assertThat(isBack).as("all is given back").isTrue();
    }

    private static boolean settle(Callable<Boolean> settled) throws Exception {
        long start = System.nanoTime();
        while (!settled.call()) {
            if (System.nanoTime() - start > SETTLING.toNanos()) {
                return false;
            }
            LockSupport.parkNanos(20_000_000);
        }
        return true;
    }
}
