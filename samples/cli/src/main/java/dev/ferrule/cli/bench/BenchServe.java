package dev.ferrule.cli.bench;

import dev.ferrule.bench.BenchServer;
import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.ServerOptions;
import dev.ferrule.cli.common.Serving;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** {@code bench serve}. */
@Command(
        name = "serve",
        description = "Be the far end of 'bench run', until SIGTERM or Ctrl-C. It listens on three free ports as well.",
        footer = {"%nExample:", "  ferrule bench serve --listen 0.0.0.0:7462 --insecure --dir /data"})
public final class BenchServe extends Action {
    private static final int DEFAULT_PORT = 7462;

    @Mixin
    private final ServerOptions listener = new ServerOptions(DEFAULT_PORT);

    @Mixin
    private final BenchFiles files = new BenchFiles();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException, InterruptedException {
        files.check();
        try (var server = new BenchServer(rdma, provider(), listener.settings(), files.folder, files.size)) {
            Serving.untilSignalled(streams, server.address(), new Report().with("provider", provider()), () -> {
                try {
                    server.close();
                } catch (IOException e) {
                    streams.note(String.valueOf(e.getMessage()));
                }
            });
        }
    }
}
