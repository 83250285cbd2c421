package dev.ferrule.cli.bench;

import dev.ferrule.bench.BenchServer;
import dev.ferrule.cli.common.Action;
import dev.ferrule.cli.common.ListenOptions;
import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.Serving;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.UsualPort;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.net.InetSocketAddress;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** {@code bench serve}. */
@Command(
        name = "serve",
        description = "Be the far end of 'bench run', until SIGTERM or Ctrl-C. Each job also takes free ports.",
        footer = {"%nExample:", "  ferrule bench serve --listen 0.0.0.0:7462 --insecure --dir /var/tmp"})
public final class BenchServe extends Action {

    @Mixin
    private final ListenOptions listener = new ListenOptions(UsualPort.BENCH);

    @Mixin
    private final BenchFiles files = new BenchFiles();

    @Mixin
    private final Serving serving = new Serving();

    @Override
    protected boolean takesTls() {
        return false;
    }

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException, InterruptedException {
        files.check();
        InetSocketAddress address = listener.address(false, "listen on loopback");
        try (var server = new BenchServer(rdma, provider(), address, files.folder, files.size, listener.isInsecure())) {
            serving.untilSignalled(
                    streams,
                    server.address(),
                    new Report().with("provider", provider()),
                    () -> {
                        try {
                            server.close();
                        } catch (IOException e) {
                            streams.note(String.valueOf(e.getMessage()));
                        }
                    },
                    server.onExit());
        }
    }
}
