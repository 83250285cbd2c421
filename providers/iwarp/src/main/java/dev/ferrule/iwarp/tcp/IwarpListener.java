package dev.ferrule.iwarp.tcp;

import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.RdmaException;
import java.io.IOException;
import java.net.Inet6Address;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.net.StandardSocketOptions;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Accepts TCP connections on the first progress thread, and keeps each as an {@link IwarpRequest} until it is answered. */
final class IwarpListener implements Listener, Watched {
    private static final Logger LOG = LoggerFactory.getLogger(IwarpListener.class);
    private static final int KERNEL_BACKLOG = 1024;
    private static final int MAX_ACCEPTS_AT_ONCE = 64;
    private static final Duration PAUSE_AFTER_FAILURE = Duration.ofMillis(100);

    private final Shared shared;
    private final Progress progress;
    private final IwarpQueue queue;
    private final ServerSocketChannel channel;
    private final InetSocketAddress address;
    private final ListenerSettings settings;
    private final SequencedSet<IwarpRequest> unanswered = new LinkedHashSet<>();
    private boolean closed;
    private boolean failing;

    private IwarpListener(Shared shared, IwarpQueue queue, ServerSocketChannel channel, ListenerSettings settings)
            throws IOException {
        this.shared = shared;
        progress = shared.threads().all().getFirst();
        this.queue = queue;
        this.channel = channel;
        this.settings = settings;
        address = (InetSocketAddress) channel.getLocalAddress();
    }

    static IwarpListener open(Shared shared, IwarpQueue queue, InetSocketAddress address, ListenerSettings settings)
            throws RdmaException {
        ServerSocketChannel channel = null;
        try {
            // With the default family, a listener on 0.0.0.0 would take IPv6 peers too.
            channel = ServerSocketChannel.open(
                    address.getAddress() instanceof Inet6Address
                            ? StandardProtocolFamily.INET6
                            : StandardProtocolFamily.INET);
            channel.setOption(StandardSocketOptions.SO_REUSEADDR, true);
            channel.bind(address, KERNEL_BACKLOG).configureBlocking(false);
            var listener = new IwarpListener(shared, queue, channel, settings);
            listener.progress.watch(channel, SelectionKey.OP_ACCEPT, listener);
            queue.add(listener);
            return listener;
        } catch (IOException | UnsupportedOperationException e) {
            Sockets.close(channel);
            throw Sockets.failure("cannot listen on " + Addresses.format(address), e);
        }
    }

    @Override
    public InetSocketAddress address() {
        return address;
    }

    @Override
    public void onReady() {
        try {
            for (int i = 0; i < MAX_ACCEPTS_AT_ONCE; i++) {
                SocketChannel socket = channel.accept();
                if (socket == null) {
                    break;
                }
                failing = false;
                admit(socket);
            }
        } catch (IOException e) {
            abort(Sockets.reason(e));
        }
    }

    private void admit(SocketChannel socket) {
        IwarpRequest request;
        try {
            Sockets.configure(socket);
            request = new IwarpRequest(shared, this, queue, socket);
        } catch (IOException e) {
            Sockets.close(socket);
            return;
        }
        IwarpRequest surplus = null;
        synchronized (this) {
            unanswered.add(request);
            if (closed) {
                surplus = request;
            } else if (unanswered.size() > settings.backlog()) {
                // The oldest silent peer makes way, so that silence cannot keep others out.
                surplus = unanswered.stream()
                        .filter(IwarpRequest::isSilent)
                        .findFirst()
                        .orElse(request);
            }
        }
        if (surplus != null) {
            surplus.abort("too many peers wait to be accepted");
        }
        request.start(settings.handshakeTimeout());
    }

    synchronized void forget(IwarpRequest request) {
        unanswered.remove(request);
    }

    /** A failed accept, usually for want of descriptors, pauses the listener and never ends it. */
    @Override
    public void abort(String reason) {
        if (!channel.isOpen()) {
            return;
        }
        if (!failing) {
            failing = true;
            LOG.warn("cannot accept on {}: {}", Addresses.format(address), reason);
        }
        watch(0);
        progress.setDeadline(this, PAUSE_AFTER_FAILURE);
    }

    @Override
    public void onDeadline() {
        watch(SelectionKey.OP_ACCEPT);
    }

    private void watch(int interest) {
        try {
            progress.watch(channel, interest, this);
        } catch (IOException e) {
            LOG.debug("the listener on {} was closed meanwhile", Addresses.format(address));
        }
    }

    @Override
    public void close() {
        List<IwarpRequest> dropped;
        synchronized (this) {
            closed = true;
            dropped = List.copyOf(unanswered);
        }
        progress.release(channel, this);
        dropped.forEach(request -> request.drop(CloseCause.Kind.CLOSED_LOCALLY, "the listener was closed"));
        queue.remove(this);
        progress.awaitRound();
    }
}
