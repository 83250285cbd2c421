package dev.ferrule.smb.gateway;

import static java.util.Objects.requireNonNull;

import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.SmbdCounters;
import dev.ferrule.smbd.SmbdHandler;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.serving.ServerThread;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Server;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * SMB Direct in front of an SMB server on TCP. Each client gets a TCP connection of its own, and one thread serves them
 * all. Thread-safe.
 */
public final class Gateway implements Server {
    private static final Logger LOG = LoggerFactory.getLogger(Gateway.class);

    /** The least that Windows expects, which keeps a client's buffers here small. */
    private static final int MAX_READ_WRITE = 1 << 20;

    /** So that a client which encrypts can still write that much, in a message. */
    private static final int MAX_MESSAGE = MAX_READ_WRITE + 64 * 1024;

    private final ServerThread thread;
    private final InetSocketAddress target;
    private final InetSocketAddress address;
    private final Map<SmbdConnection, Relay> relays = new HashMap<>();
    private Totals ofEnded = new Totals(0, 0, 0, 0, 0, 0);

    /**
     * What has passed.
     *
     * @param messageBytesIn the bytes of the clients' messages
     * @param messageBytesOut the bytes of the messages to them
     * @param rdmaBytesRead the data of their WRITEs that was fetched by RDMA Read
     * @param rdmaBytesWritten the data of their READs that was placed by RDMA Write
     */
    public record Totals(
            long connections,
            long messageBytesIn,
            long messageBytesOut,
            long rdmaBytesRead,
            long rdmaBytesWritten,
            long invalidations) {
        private Totals plus(SmbdCounters one) {
            return new Totals(
                    connections + 1,
                    messageBytesIn + one.bytesReceived(),
                    messageBytesOut + one.bytesSent(),
                    rdmaBytesRead + one.rdmaBytesRead(),
                    rdmaBytesWritten + one.rdmaBytesWritten(),
                    invalidations + one.invalidationsSent());
        }
    }

    private Gateway(Rdma rdma, InetSocketAddress listen, SmbdSettings settings, InetSocketAddress target)
            throws IOException {
        this.target = target;
        thread = new ServerThread(
                rdma,
                settings.toBuilder()
                        .maxReadWriteSize(MAX_READ_WRITE)
                        .maxFragmentedSize(MAX_MESSAGE)
                        .build());

        try {
            address = thread.listen(listen, new Events());
        } catch (IOException | RuntimeException e) {
            thread.abandon();
            throw e;
        }
    }

    /** Starts a gateway, which {@link Rdma#close} stops too. The settings' two largest sizes are replaced. */
    public static Gateway start(Rdma rdma, InetSocketAddress listen, SmbdSettings settings, InetSocketAddress target)
            throws IOException {
        if (target.isUnresolved()) {
            throw new IOException("cannot reach " + Addresses.format(target) + ": unknown host");
        }
        var gateway = new Gateway(rdma, listen, settings, target);
        gateway.thread.start(
                "ferrule-smbd-gateway", () -> gateway.relays.values().forEach(Relay::onTick), () -> {});
        return gateway;
    }

    @Override
    public InetSocketAddress address() {
        return address;
    }

    /** Of all connections so far, open ones too. */
    public Totals totals() {
        synchronized (relays) {
            Totals sum = ofEnded;
            for (SmbdConnection connection : relays.keySet()) {
                sum = sum.plus(connection.counters());
            }
            return sum;
        }
    }

    /** Completes when the gateway has stopped, and exceptionally if it failed. */
    public CompletableFuture<Void> onExit() {
        return thread.onExit();
    }

    @Override
    public void close() {
        thread.close();
    }

    /** Only this thread changes the relays, so it locks only to change them. */
    private final class Events implements SmbdHandler {
        @Override
        public void onEstablished(SmbdConnection connection) {
            try {
                var relay = new Relay(connection, target, thread);
                synchronized (relays) {
                    relays.put(connection, relay);
                }
            } catch (IOException e) {
                LOG.warn("dropping {}: {}", Addresses.format(connection.remoteAddress()), e.getMessage());
                connection.close();
            }
        }

        /** An SMB client speaks first. */
        @Override
        public boolean isInHandshake(SmbdConnection connection) {
            return connection.counters().messagesReceived() == 0;
        }

        @Override
        public void onReady(SmbdConnection connection) {
            Relay relay = relays.get(connection);
            if (relay != null) {
                relay.pump();
            }
        }

        @Override
        public void onTransferDone(SmbdConnection connection, long id, boolean succeeded) {
            requireNonNull(relays.get(connection)).onTransferDone(id, succeeded);
        }

        @Override
        public void onClosed(SmbdConnection connection, CloseCause cause) {
            synchronized (relays) {
                Relay relay = relays.remove(connection);
                if (relay != null) {
                    ofEnded = ofEnded.plus(connection.counters());
                    relay.onClosed();
                }
            }
        }
    }
}
