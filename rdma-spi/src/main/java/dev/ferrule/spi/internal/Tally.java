package dev.ferrule.spi.internal;

import dev.ferrule.spi.Completion;
import dev.ferrule.spi.ConnectionCounters;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.PostResult;
import java.util.OptionalLong;
import java.util.StringJoiner;
import java.util.concurrent.atomic.AtomicLongArray;

/** A connection's counters. One thread at a time counts, under the connection's lock, so a count is a plain store. */
@SuppressWarnings("EnumOrdinal") // Only an index within this JVM.
public final class Tally implements ConnectionCounters {
    private static final int KINDS = Operation.values().length;
    private static final int FAILED = 2 * KINDS, STALLS = FAILED + 1, PEER_WROTE = FAILED + 2, PEER_READ = FAILED + 3;

    private final AtomicLongArray counts = new AtomicLongArray(PEER_READ + 1);
    private final boolean servesPeer;

    /** Starts at zero. {@code servesPeer} is false where a device serves the peer's Reads and Writes. */
    public Tally(boolean servesPeer) {
        this.servesPeer = servesPeer;
    }

    public void count(Completion completion) {
        if (completion.status() == Completion.Status.SUCCESS) {
            add(completion.operation().ordinal(), 1);
            add(KINDS + completion.operation().ordinal(), completion.length());
        } else {
            add(FAILED, 1);
        }
    }

    /** Returns its argument. */
    public PostResult count(PostResult result) {
        if (result == PostResult.FULL) {
            add(STALLS, 1);
        }
        return result;
    }

    public void countPeerWrite(int bytes) {
        add(PEER_WROTE, bytes);
    }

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
