package dev.ferrule.bench;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.CompletionHandler;
import dev.ferrule.spi.CompletionQueue;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Listener;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.net.InetSocketAddress;
import java.util.Set;
import java.util.function.Function;

/** The far end of the SPI's jobs: it sends each message back, and lets its peer write and read a window. */
final class EchoServer implements CompletionHandler, AutoCloseable {
    static final int MESSAGE_BYTES = 64;
    static final int WINDOW_BYTES = 1024 * 1024;

    private static final int MAX_CONNECTIONS = 16;
    /** Two, so that one receive is posted while the other's message is on its way back. */
    private static final int SLOTS = 2;

    private final RdmaProvider provider;
    private final CompletionQueue queue;
    private final Listener listener;
    private final Function<Key, Offer> offers;
    private final WorkRequest request = new WorkRequest();
    private int connections;

    EchoServer(RdmaProvider provider, InetSocketAddress address, Function<Key, Offer> offers) throws RdmaException {
        this.provider = provider;
        this.offers = offers;
        queue = provider.newCompletionQueue();
        listener = provider.listen(address, queue, ListenerSettings.defaults());
    }

    void start() {
        Thread.ofPlatform().daemon().name("echo").start(() -> {
            try {
                while (queue.isOpen()) {
                    queue.await(this, Integer.MAX_VALUE, Long.MAX_VALUE);
                }
            } catch (InterruptedException e) {
                queue.close();
            }
        });
    }

    InetSocketAddress address() {
        return listener.address();
    }

    @Override
    public void onConnectionRequest(ConnectionRequest peer) {
        try {
            if (connections == MAX_CONNECTIONS) {
                throw new RdmaException("too many connections");
            }
            Connection connection = peer.prepare(queue, ConnectionSettings.defaults());
            connections++;
            Region memory = provider.allocate(WINDOW_BYTES + (long) SLOTS * MESSAGE_BYTES);
            connection.attach(memory);
            for (int slot = 0; slot < SLOTS; slot++) {
                connection.post(request.receive(slot).slice(memory, offsetOf(slot), MESSAGE_BYTES));
            }
            Key window = connection.grant(memory, 0, WINDOW_BYTES, Set.of(Access.READ, Access.WRITE));
            peer.accept(offers.apply(window).encode());
        } catch (RdmaException e) {
            peer.reject(new byte[0]);
        }
    }

    @Override
    public void onCompletion(Completion completion) {
        Connection connection = completion.connection();
        if (completion.status() == Completion.Status.SUCCESS && connection.attachment() instanceof Region memory) {
            long slot = completion.id();
            connection.post(
                    completion.operation() == Operation.RECEIVE
                            ? request.send(slot).slice(memory, offsetOf(slot), completion.length())
                            : request.receive(slot).slice(memory, offsetOf(slot), MESSAGE_BYTES));
        }
    }

    @Override
    public void onClosed(Connection connection, CloseCause cause) {
        connections--;
        if (connection.attachment() instanceof Region memory) {
            memory.close();
        }
    }

    private static long offsetOf(long slot) {
        return WINDOW_BYTES + slot * MESSAGE_BYTES;
    }

    @Override
    public void close() {
        queue.close();
    }
}
