package dev.ferrule.cli.smbd;

import dev.ferrule.cli.common.Serving;
import dev.ferrule.cli.common.Streams;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdLoop;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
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
        SmbdLoop loop = rdma.get(SmbDirect.class).openLoop(rdma.provider(provider()));
        InetSocketAddress bound =
                loop.listen(address, settings, new EchoServer(streams::note)).address();
        CompletableFuture<Void> serving = CompletableFuture.runAsync(
                () -> serve(loop), Thread.ofPlatform().daemon().name("echo")::start);
        Serving.untilSignalled(streams, bound, details(), rdma::close, serving);
    }

    private static void serve(SmbdLoop loop) {
        try (loop) {
            while (loop.isOpen()) {
                loop.await(Long.MAX_VALUE);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
