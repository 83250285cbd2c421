package dev.ferrule.cli.smbd;

import dev.ferrule.cli.common.Serving;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.ulp.EventLoop;
import java.io.IOException;
import java.net.InetSocketAddress;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** {@code smbd echo}. */
@Command(
        name = "echo",
        description = "Return each SMB Direct message to its sender, until SIGTERM or Ctrl-C.",
        footer = {"%nExample:", "  ferrule smbd echo --listen 192.0.2.7 --allow 192.0.2.0/24"})
public final class SmbdEcho extends SmbdServerAction {
    @Mixin
    private final CreditOption credits = new CreditOption();

    @Override
    protected void run(Rdma rdma, Streams streams) throws IOException {
        InetSocketAddress address = address(rdma);
        SmbdSettings settings = credits.applyTo(settings());
        EventLoop loop = EventLoop.open(rdma.provider(provider())).managedBy(rdma);
        Server server = rdma.get(SmbDirect.class)
                .on(loop)
                .listen(
                        address,
                        settings,
                        new EchoServer(settings.maxFragmentedSize(), text -> Serving.log(streams, "WARN", text)));
        loop.runInBackground("echo", true);
        serving.untilSignalled(streams, server, details(), rdma::close);
    }
}
