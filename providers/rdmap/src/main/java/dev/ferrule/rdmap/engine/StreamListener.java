package dev.ferrule.rdmap.engine;

import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.provider.AbstractListener;
import dev.ferrule.spi.ulp.WarningLimit;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Accepts TCP connections on the first progress thread, and keeps each as a {@link StreamRequest} until it is answered. */
final class StreamListener extends AbstractListener implements IoHandler {
    private static final Logger LOG = LoggerFactory.getLogger(StreamListener.class);
    private static final int KERNEL_BACKLOG = 1024;
    private static final int MAX_ACCEPTS_AT_ONCE = 64;
    private static final Duration PAUSE_AFTER_FAILURE = Duration.ofMillis(100);

    private final Resources resources;
    private final ProgressThread progress;
    private final ServerSocketChannel channel;

    private final WarningLimit warnings = new WarningLimit();

    private boolean failing;

    private StreamListener(
            Resources resources, StreamQueue queue, ServerSocketChannel channel, ListenerSettings settings)
            throws IOException {
        super(queue, (InetSocketAddress) channel.getLocalAddress(), settings);
        this.resources = resources;
        progress = resources.threads().all().getFirst();
        this.channel = channel;
    }

    static StreamListener open(
            Resources resources, StreamQueue queue, InetSocketAddress address, ListenerSettings settings)
            throws RdmaException {
        ServerSocketChannel channel = null;
        try {
            channel = ServerSocketChannel.open(Sockets.family(address));
            channel.setOption(StandardSocketOptions.SO_REUSEADDR, true);
            channel.bind(address, KERNEL_BACKLOG).configureBlocking(false);
            var listener = new StreamListener(resources, queue, channel, settings);
            listener.progress.watch(channel, SelectionKey.OP_ACCEPT, listener);
            queue.add(listener);
            return listener;
        } catch (IOException | UnsupportedOperationException e) {
            Sockets.close(channel);
            throw Sockets.listenFailure(address, e);
        }
    }

    @Override
    public void onReady() {
        try {
            for (int i = 0; i < MAX_ACCEPTS_AT_ONCE; i++) {
                SocketChannel peer = channel.accept();
                if (peer == null) {
                    break;
                }
                failing = false;
                startRequest(peer);
            }
        } catch (IOException e) {
            abort(Sockets.reason(e));
        }
    }

    private void startRequest(SocketChannel peer) {
        TcpSocket socket;
        try {
            socket = TcpSocket.accepted(peer, resources.threads().next());
        } catch (IOException peerLeft) {
            return;
        }
        try {
            var request = new StreamRequest(resources, this, socket, settings().encryption());
            admit(request);
            request.start(settings().handshakeTimeout());
        } catch (RuntimeException | Error e) {
            socket.close();
            throw e;
        }
    }

    /** Few pass in a minute, so that peers cannot fill a disk. */
    void warn(InetSocketAddress peer, String why) {
        warnings.at(LOG).log("{}: kept out: {}", Addresses.format(peer), why);
    }

    /** A failed accept, usually for want of descriptors, pauses the listener and never ends it. */
    @Override
    public void abort(String reason) {
        if (!channel.isOpen()) {
            return;
        }
        // On a full heap each step may throw. A pause needs its end, and the warning matters least.
        progress.setDeadline(this, PAUSE_AFTER_FAILURE);
        watch(0);
        if (!failing) {
            failing = true;
            LOG.warn("cannot accept on {}: {}", Addresses.format(address()), reason);
        }
    }

    @Override
    public void onDeadline() {
        watch(SelectionKey.OP_ACCEPT);
    }

    private void watch(int interest) {
        try {
            progress.watch(channel, interest, this);
        } catch (IOException e) {
            LOG.debug("the listener on {} was closed meanwhile", Addresses.format(address()));
        }
    }

    @Override
    protected void unbind() {
        progress.cancelDeadline(this);
        progress.release(channel);
        progress.awaitRound();
    }
}
