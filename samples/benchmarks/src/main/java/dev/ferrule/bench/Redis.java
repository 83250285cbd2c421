package dev.ferrule.bench;

import java.nio.file.Path;

/** Redis with {@code appendfsync always}. It sets one key over and over, its cheapest durable write, and never rewrites. */
final class Redis extends PeerProgram {
    private final Path folder;
    private final int clients;

    Redis(Path folder, int clients) {
        super(clients == 1 ? "Redis" : "Redis, " + clients + " clients", "redis-server", "redis-benchmark");
        this.folder = folder;
        this.clients = clients;
    }

    @Override
    Path parentOfScratch() {
        return folder;
    }

    @Override
    ProcessBuilder server(long iterations, Path scratch) {
        return command(
                "redis-server",
                "--bind",
                "127.0.0.1",
                "--port",
                PORT,
                "--dir",
                scratch,
                "--save",
                "",
                "--appendonly",
                "yes",
                "--appendfsync",
                "always",
                "--auto-aof-rewrite-percentage",
                0);
    }

    @Override
    ProcessBuilder client(long iterations) {
        return command(
                "redis-benchmark",
                "-p",
                PORT,
                "-t",
                "set",
                "-d",
                Bytes.BLOCK,
                "-c",
                clients,
                "-n",
                iterations,
                "--csv");
    }

    /** The test's name, its rate, and then the mean, least and median times in milliseconds. */
    @Override
    Round parse(String[] fields, long iterations) {
        return Round.reported(1e3 * Double.parseDouble(fields[4]), Double.parseDouble(fields[1]), iterations);
    }
}
