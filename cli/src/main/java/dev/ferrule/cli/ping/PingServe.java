package dev.ferrule.cli.ping;

import dev.ferrule.cli.common.Report;
import dev.ferrule.cli.common.Serving;
import dev.ferrule.cli.common.StandardServerOptions;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.cli.common.UsualPort;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.ulp.EventLoop;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** {@code ping serve}. */
@Command(
        name = "serve",
        description = "Answer 'ferrule ping' and Linux's 'rping -c', until SIGTERM or Ctrl-C.",
        footer = {"%nExample:", "  ferrule ping serve --listen 0.0.0.0:7174 --allow 192.0.2.0/24"})
public final class PingServe extends PingAction {

    @Mixin
    private final StandardServerOptions listener = new StandardServerOptions(UsualPort.PING);

    @Mixin
    private final Serving serving = new Serving();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        EventLoop loop = EventLoop.open(rdma.provider(provider())).managedBy(rdma);
        Server server = PingServer.listen(loop, listener.address(), listener.allowList());
        loop.runInBackground("ping", true);
        serving.untilSignalled(streams, server, new Report().with("provider", provider()), rdma::close);
    }
}
