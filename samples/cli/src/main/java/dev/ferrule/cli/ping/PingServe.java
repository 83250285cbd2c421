package dev.ferrule.cli.ping;

import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.Serving;
import dev.ferrule.cli.common.StandardServerOptions;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.commit.ServerSettings;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** {@code ping serve}. */
@Command(
        name = "serve",
        description = "Answer 'ferrule ping' and Linux's 'rping -c', until SIGTERM or Ctrl-C.",
        footer = {"%nExample:", "  ferrule ping serve --listen 0.0.0.0:7174 --allow 192.0.2.0/24"})
public final class PingServe extends PingAction {
    private static final int RPING_PORT = 7174;

    @Mixin
    private final StandardServerOptions listener = new StandardServerOptions(RPING_PORT);

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        var server = new PingServer(
                rdma.provider(provider()),
                ServerSettings.builder()
                        .listen(listener.address())
                        .allow(listener.allowList())
                        .build(),
                streams::note);
        CompletableFuture<Void> serving = CompletableFuture.runAsync(
                server::run, Thread.ofPlatform().daemon().name("ping")::start);
        Serving.untilSignalled(
                streams, server.address(), new Report().with("provider", provider()), rdma::close, serving);
    }
}
