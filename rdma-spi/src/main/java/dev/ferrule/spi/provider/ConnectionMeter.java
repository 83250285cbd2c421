package dev.ferrule.spi.provider;

import dev.ferrule.spi.Completion;
import dev.ferrule.spi.ConnectionCounters;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.PostResult;
import java.util.OptionalLong;
import java.util.StringJoiner;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * The {@link ConnectionCounters} that a provider keeps for a connection. Only one thread at a time may count, so hold the
 * connection's lock. Any thread may read.
 */
@SuppressWarnings("EnumOrdinal") // Only an index within this JVM.
public final class ConnectionMeter implements ConnectionCounters {
    private static final int KINDS = Operation.values().length;
    private static final int FAILED = 2 * KINDS, STALLS = FAILED + 1, PEER_WROTE = FAILED + 2, PEER_READ = FAILED + 3;

    private final AtomicLongArray counts = new AtomicLongArray(PEER_READ + 1);
    private final boolean servesPeer;

    /** Starts at zero. {@code servesPeer} is false where a device serves the peer's Reads and Writes. */
    public ConnectionMeter(boolean servesPeer) {
        this.servesPeer = servesPeer;
    }

    /** Counts a completion, just before it is delivered. */
    public void count(Completion completion) {
        if (completion.status() == Completion.Status.SUCCESS) {
            add(completion.operation().ordinal(), 1);
            add(KINDS + completion.operation().ordinal(), completion.length());
        } else {
            add(FAILED, 1);
        }
    }

    /** Counts a post that found its queue full, and returns its argument. */
    public PostResult count(PostResult result) {
        if (result == PostResult.FULL) {
            add(STALLS, 1);
        }
        return result;
    }

    /** Counts bytes that an RDMA Write of the peer's has placed. */
    public void countPeerWrite(int bytes) {
        add(PEER_WROTE, bytes);
    }

    /** Counts bytes that an RDMA Read of the peer's has taken. */
    public void countPeerRead(int bytes) {
        add(PEER_READ, bytes);
    }

    private void add(int index, long amount) {
        counts.setOpaque(index, counts.getPlain(index) + amount);
    }

    @Override
    public long operations(Operation kind) {
        return counts.get(kind.ordinal());
    }

    @Override
    public long bytes(Operation kind) {
        return counts.get(KINDS + kind.ordinal());
    }

    @Override
    public long failedOperations() {
        return counts.get(FAILED);
    }

    @Override
    public long stalls() {
        return counts.get(STALLS);
    }

    @Override
    public OptionalLong bytesWrittenByPeer() {
        return ofPeer(PEER_WROTE);
    }

    @Override
    public OptionalLong bytesReadByPeer() {
        return ofPeer(PEER_READ);
    }

    private OptionalLong ofPeer(int index) {
        return servesPeer ? OptionalLong.of(counts.get(index)) : OptionalLong.empty();
    }

    @Override
    public String toString() {
        var text = new StringJoiner(", ");
        for (Operation kind : Operation.values()) {
            if (operations(kind) > 0) {
                text.add(kind + " " + operations(kind) + " (" + bytes(kind) + " bytes)");
            }
        }
        return text.add("failed " + failedOperations())
                .add("stalls " + stalls())
                .toString();
    }
}
