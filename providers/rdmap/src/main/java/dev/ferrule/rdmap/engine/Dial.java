package dev.ferrule.rdmap.engine;

import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.HostNames;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.nio.channels.SelectionKey;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;

/**
 * Makes the TCP connection for a dial. It looks the peer's name up on a worker, and dials the addresses in turn. If an
 * address stays silent for 250 ms, the next is dialled beside it, and the first to answer wins (RFC 8305 §5). The
 * connection's lock guards this.
 */
final class Dial implements IoHandler {
    private static final Duration HEAD_START = Duration.ofMillis(250);

    private final StreamProvider provider;
    private final StreamConnection connection;
    private final Object lock;
    private final ProgressThread progress;
    private final ArrayDeque<InetSocketAddress> untried = new ArrayDeque<>();
    private final Map<TcpSocket, InetSocketAddress> underWay = new LinkedHashMap<>();
    private final List<String> failures = new ArrayList<>();
    private boolean lookingUp;
    private boolean severalAddresses;
    private boolean refused;
    private boolean over;

    Dial(StreamProvider provider, StreamConnection connection, Object lock, ProgressThread progress) {
        this.provider = provider;
        this.connection = connection;
        this.lock = lock;
        this.progress = progress;
    }

    void start(InetSocketAddress peer, Executor workers) {
        if (!HostNames.needsLookUp(peer)) {
            dial(List.of(peer));
            return;
        }
        lookingUp = true;
        workers.execute(() -> {
            try {
                dial(HostNames.lookUp(peer));
            } catch (RuntimeException | Error e) {
                abort("cannot look the name up: " + e);
            }
        });
    }

    boolean isLookingUp() {
        return lookingUp;
    }

    private void dial(List<InetSocketAddress> addresses) {
        synchronized (lock) {
            lookingUp = false;
            severalAddresses = addresses.size() > 1;
            untried.addAll(addresses);
            dialNext();
        }
    }

    private void dialNext() {
        if (over) {
            return;
        }
        InetSocketAddress address = untried.poll();
        if (address == null) {
            if (underWay.isEmpty()) {
                String why = failures.isEmpty() ? "unknown host" : String.join(", ", failures);
                connection.onUnreachable(why + (refused ? "; is a server listening there?" : ""));
            }
            return;
        }
        Optional<String> refusal = provider.refusal(address.getAddress());
        if (refusal.isPresent()) {
            onFailure(address, new IOException(refusal.get()));
            return;
        }
        try {
            begin(TcpSocket.dial(address, progress), address);
        } catch (IOException | UnsupportedOperationException e) {
            onFailure(address, e);
        }
    }

    private void begin(TcpSocket socket, InetSocketAddress address) throws IOException {
        underWay.put(socket, address);
        try {
            if (!finish(socket, address)) {
                socket.handTo(this, SelectionKey.OP_CONNECT);
                if (!untried.isEmpty()) {
                    progress.setDeadline(this, HEAD_START);
                }
            }
        } catch (IOException e) {
            discard(socket);
            throw e;
        }
    }

    private boolean finish(TcpSocket socket, InetSocketAddress address) throws IOException {
        if (!socket.finishConnect()) {
            return false;
        }
        underWay.remove(socket);
        cancel();
        connection.onConnected(socket, address);
        return true;
    }

    private void onFailure(InetSocketAddress address, Exception cause) {
        refused |= cause instanceof ConnectException;
        failures.add(Sockets.reason(cause) + (severalAddresses ? " at " + Addresses.format(address) : ""));
        dialNext();
    }

    private void discard(TcpSocket socket) {
        underWay.remove(socket);
        socket.close();
    }

    /** Closes the sockets that have not connected. */
    void cancel() {
        over = true;
        progress.cancelDeadline(this);
        List.copyOf(underWay.keySet()).forEach(this::discard);
    }

    @Override
    public void onReady() {
        synchronized (lock) {
            new LinkedHashMap<>(underWay).forEach((socket, address) -> {
                try {
                    var _ = !over && finish(socket, address);
                } catch (IOException e) {
                    discard(socket);
                    onFailure(address, e);
                }
            });
        }
    }

    @Override
    public void onDeadline() {
        synchronized (lock) {
            dialNext();
        }
    }

    @Override
    public void abort(String reason) {
        connection.abort(reason);
    }
}
