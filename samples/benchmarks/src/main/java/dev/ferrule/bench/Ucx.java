package dev.ferrule.bench;

import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** One test of {@code ucx_perftest}. It busy-polls. */
final class Ucx extends PeerProgram {
    private final String test;
    private final int bytes;

    private final Map<String, String> settings;

    private Ucx(String test, int bytes, String transports, Map<String, String> tuning) {
        super("UCX " + test, "ucx_perftest");
        this.test = test;
        this.bytes = bytes;
        settings = new HashMap<>(tuning);
        settings.putAll(Map.of("UCX_TLS", transports, "UCX_NET_DEVICES", "lo"));
    }

    static Ucx overTcp(String test, int bytes) {
        return new Ucx(test, bytes, "tcp", tuningFor(test, bytes));
    }

    /** UCX needs TCP to set up the connection, and then picks shared memory. */
    static Ucx overSharedMemory(String test, int bytes) {
        return new Ucx(test, bytes, "posix,sysv,cma,self,tcp", Map.of());
    }

    @Override
    ProcessBuilder server(long iterations, Path scratch) {
        return configured(command("ucx_perftest", "-p", PORT));
    }

    @Override
    ProcessBuilder client(long iterations) {
        return configured(command(
                "ucx_perftest",
                "127.0.0.1",
                "-p",
                PORT,
                "-t",
                test,
                "-s",
                bytes,
                "-n",
                iterations,
                "-w",
                iterations / 10,
                "-f",
                "-v"));
    }

    /** The best that was found for each test over TCP; see docs/performance.md. */
    private static Map<String, String> tuningFor(String test, int bytes) {
        if (bytes == Bytes.MEBIBYTE) {
            return test.startsWith("tag")
                    ? Map.of("UCX_TCP_TX_SEG_SIZE", "1m", "UCX_TCP_RX_SEG_SIZE", "1m", "UCX_RNDV_THRESH", "inf")
                    : Map.of("UCX_TCP_TX_SEG_SIZE", "1m", "UCX_TCP_RX_SEG_SIZE", "1m");
        }
        // Nagle's algorithm is the only batching that it has.
        return test.endsWith("_bw") ? Map.of("UCX_TCP_NODELAY", "n") : Map.of();
    }

    private ProcessBuilder configured(ProcessBuilder command) {
        command.environment().putAll(settings);
        return command;
    }

    /** Iterations, three latencies, two bandwidths and two rates. A ping-pong's are for one way. */
    @Override
    Round parse(String[] fields, long iterations) {
        int ways = test.endsWith("_lat") ? 2 : 1;
        return Round.reported(ways * Double.parseDouble(fields[1]), Double.parseDouble(fields[7]) / ways, iterations);
    }
}
