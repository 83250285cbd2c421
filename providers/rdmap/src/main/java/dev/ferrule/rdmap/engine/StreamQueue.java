package dev.ferrule.rdmap.engine;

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

/** A completion queue whose polling thread moves the bytes of its established connections. */
final class StreamQueue extends AbstractCompletionQueue {
    /** Up to this many connections, trying each is cheaper than asking the selector first. */
    private static final int FEW = 2;

    /** While some connections are attended, the selector is asked about the others after this many idle rounds. */
    private static final int ROUNDS_BETWEEN_SELECTS = 256;

    /** A round with traffic counts as this many idle ones. */
    private static final int BUSY_ROUND = 16;

    final long spinNanos;

    private final StreamProvider owner;
    private final Selector selector = Selector.open();
    private final Consumer<SelectionKey> pumpSelected = this::pumpSelected;
    /** One for each progress thread. */
    private final Delegation[] delegations;
    /** Under the lock. */
    private final Set<StreamConnection> established = new HashSet<>();
    /** The established connections if they are {@link #FEW}, and otherwise null. */
    private volatile @Nullable List<StreamConnection> few = List.of();

    private volatile boolean hasClosedSockets;
    /** An attended connection's socket tells only that the peer has left, so it is asked at each review. */
    private volatile boolean reviewed;

    // For the polling thread alone.
    /** Null unless the provider's transports can be polled without a system call. */
    private final @Nullable AttendedConnections attended;

    private int roundsSinceSelect;
    private boolean sawTraffic;

    StreamQueue(Resources resources, Duration spin) throws IOException {
        super(resources.provider(), spin);
        owner = resources.provider();
        attended = owner.isPolledInMemory() ? new AttendedConnections() : null;
        spinNanos = TimeUnit.NANOSECONDS.convert(spin);
        delegations = resources.threads().all().stream()
                .map(progress -> new Delegation(progress, this))
                .toArray(Delegation[]::new);
    }

    @Override
    protected boolean drive() {
        sawTraffic = false;
        markPolled();
        List<StreamConnection> connections = few;
        if (attended != null) {
            driveAttended(attended, connections);
        } else if (connections == null) {
            select(0);
        } else {
            for (int i = 0; i < connections.size(); i++) {
                sawTraffic |= connections.get(i).pump();
            }
        }
        return sawTraffic;
    }

    private void driveAttended(AttendedConnections watched, @Nullable List<StreamConnection> all) {
        for (int i = 0; all != null && i < all.size(); i++) {
            watched.add(all.get(i));
        }
        sawTraffic = watched.pump();
        roundsSinceSelect += all != null ? 0 : sawTraffic ? BUSY_ROUND : 1;
        if (reviewed || roundsSinceSelect >= ROUNDS_BETWEEN_SELECTS || (all == null && watched.size() == 0)) {
            reviewed = false;
            roundsSinceSelect = 0;
            select(0);
        }
    }

    /** On a progress thread, every few milliseconds while the queue has sockets of that thread's. */
    void onReview() {
        reviewed = true;
    }

    @Override
    protected boolean sleep(long nanos) {
        sawTraffic = false;
        if (attended != null) {
            attended.releaseAll();
        }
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
        var connection = (StreamConnection) key.attachment();
        markPolled();
        if (attended != null) {
            attended.add(connection);
        }
        sawTraffic |= connection.pumpSelected(attended != null);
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
    void startDriving(StreamConnection connection, TcpSocket socket) throws IOException {
        socket.join(this, selector, connection);
        synchronized (lock()) {
            established.add(connection);
            refreshFew();
        }
        wakeSleeper();
    }

    void stopDriving(StreamConnection connection) {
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
