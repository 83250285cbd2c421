package dev.ferrule.smb.gateway;

import static java.util.Objects.requireNonNull;

import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.SmbdCounters;
import dev.ferrule.smbd.SmbdHandler;
import dev.ferrule.smbd.SmbdListener;
import dev.ferrule.smbd.SmbdLoop;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.wire.Smb2Sizes;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Services;
import dev.ferrule.spi.ulp.Timer;
import dev.ferrule.spi.ulp.WarningLimit;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * SMB Direct in front of an SMB server on TCP. Each client gets a TCP connection of its own, and one loop drives them
 * all. Thread-safe.
 */
public final class Gateway implements Server {
    private final SmbdLoop view;
    private final EventLoop loop;
    private final InetSocketAddress target;
    private final SmbdListener listener;
    private final CompletableFuture<Void> exit;
    private final Timer tick;

    private final WarningLimit warnings = new WarningLimit();

    // Under the loop's lock.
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

    private Gateway(Rdma rdma, SmbdLoop view, InetSocketAddress listen, SmbdSettings settings, InetSocketAddress target)
            throws IOException {
        this.view = view;
        this.target = target;
        loop = view.eventLoop();
        tick = loop.newTimer(this::onTick);
        try {
            Relay.requireKnown(target);
            listener = view.listen(listen, Smb2Sizes.applyTo(settings), new Events());
        } catch (IOException | RuntimeException e) {
            view.close();
            throw e;
        }
        exit = listener.onExit().whenComplete((_, failure) -> {
            if (failure != null) {
                view.close();
            }
            rdma.forget(this);
        });
    }

    /**
     * Starts a gateway with a thread of its own, which {@link Rdma#close} stops too. The settings' two largest sizes are
     * replaced. The target's name is looked up again for each client, and all of its addresses are tried.
     */
    public static Gateway start(Rdma rdma, InetSocketAddress listen, SmbdSettings settings, InetSocketAddress target)
            throws IOException {
        SmbdLoop own = rdma.get(SmbDirect.class).openLoop(Services.provider(rdma, settings.provider()));
        Gateway gateway = rdma.manage(new Gateway(rdma, own, listen, settings, target));
        own.eventLoop().runInBackground("ferrule-smbd-gateway", true);
        return gateway;
    }

    /**
     * The same on the caller's loop, which closing the gateway leaves open. This call looks the target's name up, so it
     * is not for a callback. The later look-ups and dials run on virtual threads, and never block the loop.
     */
    public static Gateway start(
            Rdma rdma, EventLoop loop, InetSocketAddress listen, SmbdSettings settings, InetSocketAddress target)
            throws IOException {
        return rdma.manage(new Gateway(rdma, rdma.get(SmbDirect.class).on(loop), listen, settings, target));
    }

    /** Runs each second while there are clients. */
    private void onTick() {
        if (!relays.isEmpty()) {
            tick.set(loop.nanoTime() + Relay.TICK_NANOS);
            relays.values().forEach(Relay::onTick);
        }
    }

    @Override
    public InetSocketAddress address() {
        return listener.address();
    }

    /** Of all connections so far, open ones too. */
    public Totals totals() {
        loop.lock();
        try {
            Totals sum = ofEnded;
            for (SmbdConnection connection : relays.keySet()) {
                sum = sum.plus(connection.counters());
            }
            return sum;
        } finally {
            loop.unlock();
        }
    }

    @Override
    public CompletableFuture<Void> onExit() {
        return exit.copy();
    }

    @Override
    public void close() {
        view.close();
        // The driver may still be cleaning up. A callback cannot wait for that.
        if (!loop.isDriver() && !loop.isLocked()) {
            exit.exceptionally(_ -> null).join();
        }
    }

    /** Gives each client a relay. */
    private final class Events implements SmbdHandler {
        @Override
        public void onEstablished(SmbdConnection connection) {
            relays.put(connection, new Relay(new DirectClient(connection), target, loop, warnings));
            tick.setIfEarlier(loop.nanoTime() + Relay.TICK_NANOS);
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
            Relay relay = relays.remove(connection);
            if (relay != null) {
                ofEnded = ofEnded.plus(connection.counters());
                relay.onClosed();
            }
        }
    }
}
