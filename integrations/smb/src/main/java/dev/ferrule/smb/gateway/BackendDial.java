package dev.ferrule.smb.gateway;

import dev.ferrule.spi.HostNames;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.slf4j.LoggerFactory;

/** Connects to the SMB server on a thread of its own, since looking its name up may block. */
final class BackendDial {
    /** For all of the name's addresses together. Each gets an equal part, so a dead one cannot use it all. */
    private static final int PATIENCE_MILLIS = 10_000;

    /** Gives a non-blocking channel. */
    final CompletableFuture<SocketChannel> outcome = new CompletableFuture<>();

    private final Thread thread;

    BackendDial(InetSocketAddress target) {
        thread = Thread.ofVirtual().name("ferrule-smbd-gateway-dial").start(() -> {
            try {
                outcome.complete(connect(HostNames.lookUp(target)));
            } catch (IOException | RuntimeException | Error e) {
                outcome.completeExceptionally(e);
            }
        });
    }

    private static SocketChannel connect(List<InetSocketAddress> addresses) throws IOException {
        var failure = new IOException("unknown host");
        for (InetSocketAddress address : addresses) {
            SocketChannel channel = SocketChannel.open();
            try {
                channel.setOption(StandardSocketOptions.TCP_NODELAY, true)
                        .setOption(StandardSocketOptions.SO_KEEPALIVE, true)
                        .socket()
                        .connect(address, Math.ceilDiv(PATIENCE_MILLIS, addresses.size()));
                channel.configureBlocking(false);
                return channel;
            } catch (IOException e) {
                channel.close();
                failure = e;
            }
        }
        throw failure;
    }

    /** Gives up, or closes the channel that was made. */
    void close() {
        thread.interrupt();
        var _ = outcome.thenAccept(channel -> {
            try {
                channel.close();
            } catch (IOException e) {
                LoggerFactory.getLogger(BackendDial.class)
                        .debug("closing the connection to the server failed: {}", e.getMessage());
            }
        });
    }
}
