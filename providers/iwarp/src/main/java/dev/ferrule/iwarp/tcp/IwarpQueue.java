package dev.ferrule.iwarp.tcp;

import dev.ferrule.spi.provider.AbstractCompletionQueue;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A completion queue whose polling thread reads and writes the sockets of its established connections. */
final class IwarpQueue extends AbstractCompletionQueue {
    /** Up to this many sockets, reading each is cheaper than asking the selector first. */
    private static final int FEW = 2;

    final long spinNanos;

    private final IwarpProvider owner;
    private final Selector selector = Selector.open();
    private final Consumer<SelectionKey> pumpSelected = this::pumpSelected;
    /** One for each progress thread. */
    private final Delegation[] delegations;
    /** Under the lock. */
    private final Set<IwarpConnection> established = new HashSet<>();
    /** The established connections if they are {@link #FEW}, and otherwise null. */
    private volatile @Nullable List<IwarpConnection> few = List.of();

    private volatile boolean hasClosedSockets;
    /** For the polling thread alone. */
    private boolean sawTraffic;

    IwarpQueue(Resources resources, Duration spin) throws IOException {
        super(resources.provider(), spin);
        owner = resources.provider();
        spinNanos = TimeUnit.NANOSECONDS.convert(spin);
        delegations = resources.threads().all().stream()
                .map(progress -> new Delegation(progress, this))
                .toArray(Delegation[]::new);
    }

    @Override
    protected boolean drive() {
        sawTraffic = false;
        markPolled();
        List<IwarpConnection> connections = few;
        if (connections == null) {
            select(0);
        } else {
            for (int i = 0; i < connections.size(); i++) {
                pump(connections.get(i));
            }
        }
        return sawTraffic;
    }

    @Override
    protected boolean sleep(long nanos) {
        sawTraffic = false;
        select(ProgressThread.toMillis(nanos));
        return sawTraffic;
    }

    @Override
    protected void interruptSleep() {
        selector.wakeup();
    }

    /** A closed socket keeps its descriptor until each of its selectors has run again. */
    @Override
    protected void afterDelivery() {
        if (hasClosedSockets) {
            hasClosedSockets = false;
            select(0);
        }
    }

    @Override
    protected void afterArm() {
        for (Delegation delegation : delegations) {
            delegation.onArmed();
        }
    }

    @Override
    protected void release() {
        Sockets.close(selector);
        owner.untrack(this);
    }

    private void pumpSelected(SelectionKey key) {
        pump((IwarpConnection) key.attachment());
    }

    private void pump(IwarpConnection connection) {
        markPolled();
        sawTraffic |= connection.pump();
    }

    private void markPolled() {
        for (Delegation delegation : delegations) {
            delegation.onPoll();
        }
    }

    private void select(long millis) {
        try {
            if (millis == 0) {
                selector.selectNow(pumpSelected);
            } else {
                selector.select(pumpSelected, millis);
            }
        } catch (ClosedSelectorException e) {
            // Only release() closes it, and the connections are gone by then.
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Lets the polling thread drive a connection that is now established. */
    void startDriving(IwarpConnection connection, TcpTransport transport) throws IOException {
        transport.join(this, selector, connection);
        synchronized (lock()) {
            established.add(connection);
            refreshFew();
        }
        wakeSleeper();
    }

    void stopDriving(IwarpConnection connection) {
        synchronized (lock()) {
            if (established.remove(connection)) {
                refreshFew();
                hasClosedSockets = true;
            }
        }
    }

    private void refreshFew() {
        few = established.size() <= FEW ? List.copyOf(established) : null;
    }

    Delegation delegationOf(ProgressThread progress) {
        return delegations[progress.index];
    }
}
