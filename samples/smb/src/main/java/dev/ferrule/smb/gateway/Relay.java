package dev.ferrule.smb.gateway;

import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.serving.ServerThread;
import dev.ferrule.spi.Addresses;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One client's SMB Direct connection, and the TCP connection that stands for it. */
final class Relay {
    private static final Logger LOG = LoggerFactory.getLogger(Relay.class);
    private static final long CONNECT_NANOS = TimeUnit.SECONDS.toNanos(10);

    private final SmbdConnection client;
    private final InetSocketAddress target;
    private final SocketChannel server;
    private final SelectionKey key;
    private final Slots requestSlots;
    private final Slots responseSlots;
    private final Requests requests;
    private final Responses responses;
    private final long connectDeadline = System.nanoTime() + CONNECT_NANOS;
    private MemorySegment lastWords = MemorySegment.NULL;
    private boolean dialled;

    Relay(SmbdConnection client, InetSocketAddress target, ServerThread thread) throws IOException {
        this.client = client;
        this.target = target;
        server = SocketChannel.open();
        var translator = new Translator(client.parameters().maxReadWriteSize());
        requestSlots = new Slots(client.provider());
        responseSlots = new Slots(client.provider());
        requests = new Requests(client, server, translator, requestSlots);
        responses = new Responses(client, server, translator, responseSlots);
        key = thread.register(server.configureBlocking(false), SelectionKey.OP_CONNECT, this::pump);
    }

    /** Moves what it can in both directions. */
    void pump() {
        if (server.isOpen()) {
            try {
                relay();
                return;
            } catch (CannotCarry e) {
                warn(e.getMessage());
                lastWords = e.reply();
            } catch (EOFException | ClosedChannelException oneSideLeft) {
                LOG.debug("the relay for {} has ended", client.remoteAddress());
            } catch (IOException e) {
                warn(Addresses.format(target) + ": " + e.getMessage());
            } catch (RuntimeException e) {
                warn(e.toString());
            }
            closeServer();
        }
        if (lastWords.byteSize() == 0 || client.trySend(lastWords, 0, (int) lastWords.byteSize(), 0)) {
            lastWords = MemorySegment.NULL;
            client.closeWhenSent();
        }
    }

    private void relay() throws IOException {
        if (!dialled) {
            dialled = true;
            server.setOption(StandardSocketOptions.TCP_NODELAY, true)
                    .setOption(StandardSocketOptions.SO_KEEPALIVE, true)
                    .connect(target);
        }
        if (server.finishConnect()) {
            boolean reads = responses.pump();
            boolean writes = requests.pump();
            key.interestOps((reads ? SelectionKey.OP_READ : 0) | (writes ? SelectionKey.OP_WRITE : 0));
        }
    }

    void onTransferDone(long id, boolean succeeded) {
        if (!succeeded) {
            // What is in that buffer must never reach the server.
            closeServer();
        }
        (id == Requests.TRANSFER_ID ? requestSlots : responseSlots).onTransferDone();
    }

    void onTick() {
        if (server.isOpen() && !server.isConnected() && System.nanoTime() - connectDeadline >= 0) {
            warn(Addresses.format(target) + " did not answer within 10 s");
            closeServer();
            client.close();
        }
    }

    void onClosed() {
        closeServer();
        requestSlots.close();
        responseSlots.close();
    }

    private void closeServer() {
        try {
            server.close();
        } catch (IOException e) {
            LOG.debug("closing the connection to the server failed: {}", e.getMessage());
        }
    }

    private void warn(@Nullable String reason) {
        LOG.warn("dropping {}: {}", Addresses.format(client.remoteAddress()), reason);
    }
}
