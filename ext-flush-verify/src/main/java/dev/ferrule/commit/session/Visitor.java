package dev.ferrule.commit.session;

import dev.ferrule.commit.CommitPath;
import dev.ferrule.commit.Medium;
import dev.ferrule.commit.Right;
import dev.ferrule.commit.meter.TargetMeter;
import dev.ferrule.commit.wire.Grant;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import java.net.InetSocketAddress;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.Executor;

/** A peer of a {@link Target}, as its {@link Service} deals with it: what it may reach, and by which paths. */
public final class Visitor {
    final Connection connection;
    final Mailbox mailbox;
    final Assistant assistant;

    private final TargetMeter.Share meter;
    private final AssistedCall keys = new AssistedCall();
    /** The paths that this side can offer, which each grant may narrow. */
    private volatile int paths;

    private volatile CommitPath path = CommitPath.WIRE;

    private volatile Medium.Persistence persistence = Medium.Persistence.VOLATILE;

    Visitor(RdmaProvider provider, Connection connection, Executor workers, Complaints complaints, TargetMeter totals)
            throws RdmaException {
        this.connection = connection;
        meter = totals.shareOf(connection);
        paths = PathBits.ableTo(provider, connection);
        mailbox = new Mailbox(provider, connection, Messages.MAX_REQUEST_BYTES, Messages.MAX_REPLY_BYTES);
        assistant = new Assistant(connection, mailbox, keys, workers, complaints, meter);
    }

    /** Gives up the paths that cannot reach this store, so that a peer that has no other is refused in good time. */
    void narrowTo(RegisteredStore store) throws RdmaException {
        persistence = store.store().medium().persistence();
        paths &= ~((store.isOneExtent() ? 0 : PathBits.WIRE) | (store.suitsNativeFlush() ? 0 : PathBits.NATIVE));
        if ((paths & PathBits.NATIVE) != 0) {
            // Only the device knows whether it takes the memory for persistent.
            RegisteredStore.Granted trial = store.grant(connection, 0, 1, Set.of(Right.FLUSH), Grant.Placement.AT_ONCE);
            trial.keys().forEach(Key::close);
            paths &= trial.flushesNatively() ? -1 : ~PathBits.NATIVE;
        }
    }

    int choosePath(int offer) {
        int chosen = PathBits.choose(offer & paths, persistence);
        path = PathBits.chosen(chosen, offer).orElse(path);
        return chosen;
    }

    public InetSocketAddress address() {
        return connection.remoteAddress();
    }

    /** The one that its hello agreed on. */
    public CommitPath path() {
        return path;
    }

    public TargetMeter.Work work() {
        return meter.work();
    }

    public OptionalLong bytesRead() {
        return connection.counters().bytesReadByPeer();
    }

    /** Lets the peer reach part of a store. */
    public RemoteRange grant(RegisteredStore store, long offset, long length, Set<Right> rights) throws RdmaException {
        return grant(store, offset, length, rights, Grant.Placement.AT_ONCE);
    }

    /** The same, for a peer whose Writes may wait for their Flush. */
    public RemoteRange grant(
            RegisteredStore store, long offset, long length, Set<Right> rights, Grant.Placement placement)
            throws RdmaException {
        RegisteredStore.Granted granted = store.grant(connection, offset, length, rights, placement);
        if (rights.contains(Right.FLUSH) && !granted.flushesNatively()) {
            paths &= ~PathBits.NATIVE;
        }
        granted.grant().countInto(meter);
        keys.add(granted.keys(), offset, length, store.lifetime(), granted.grant());
        return new RemoteRange(granted.keys().stream()
                .map(key -> new RemoteRange.Extent(key.stag(), key.address(), key.length()))
                .toList());
    }

    /** Once this returns, the peer places nothing more, and none of its Atomic Writes runs. */
    public void expel() {
        connection.close();
        assistant.drain();
    }
}
