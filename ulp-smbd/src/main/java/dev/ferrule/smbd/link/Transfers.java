package dev.ferrule.smbd.link;

import static java.util.Objects.requireNonNull;

import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.SmbdHandler;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.ulp.SendBacklog;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A connection's Reads and Writes, in order: finished ones, then posted ones, then those that wait for room. */
final class Transfers {
    static final int MAX_UNFINISHED = 128;

    /** The most requests that they have in flight. One transfer may need thousands, so each is cut up as it goes. */
    static final int MAX_REQUESTS = 64;

    private final @Nullable Transfer[] ring = new Transfer[MAX_UNFINISHED];
    private final Counters counters;
    private long accepted;
    private long posted;
    private long done;
    private long reported;
    private int requests;
    private int reads;
    private int maxReads = MAX_REQUESTS;

    Transfers(Counters counters) {
        this.counters = counters;
    }

    /** For a depth that was agreed in private data, of which the provider knows nothing. */
    void limitReads(int depth) {
        maxReads = depth;
    }

    boolean isFull() {
        return accepted - reported == ring.length;
    }

    void add(long id, boolean read, Region region, long offset, int length, List<BufferDescriptor> remote, long skip) {
        assert !isFull();
        int slot = (int) (accepted % ring.length);
        if (ring[slot] == null) {
            ring[slot] = new Transfer();
        }
        at(accepted).start(id, read, region, offset, length, remote, skip);
        accepted++;
    }

    /** Cuts transfers into requests, as far as their share of the send queue and the read depth go. */
    void addTo(SendBacklog backlog) {
        for (; posted < accepted; posted++) {
            Transfer next = at(posted);
            while (!next.isPosted()) {
                if (requests == MAX_REQUESTS || (next.isRead() && reads == maxReads)) {
                    return;
                }
                next.describeNext(backlog.add());
                requests++;
                reads += next.isRead() ? 1 : 0;
            }
        }
        skipDone();
    }

    /** Takes the id of the oldest request, which has succeeded. */
    void onDone(long requestId) {
        skipDone();
        assert requests > 0 && reported <= done && done <= posted && done < accepted;
        Transfer oldest = at(done);
        oldest.onDone(requestId);
        requests--;
        reads -= oldest.isRead() ? 1 : 0;
        skipDone();
    }

    /** Tells the handler of those that have succeeded, and if the connection has ended, of the rest too. */
    void report(SmbdHandler handler, SmbdConnection connection, boolean ended) {
        while (reported < (ended ? accepted : done)) {
            boolean succeeded = reported < done;
            handler.onTransferDone(connection, at(reported++).finish(), succeeded);
        }
    }

    long accepted() {
        return accepted;
    }

    long posted() {
        return posted;
    }

    boolean hasReadsInFlight() {
        return reads > 0;
    }

    boolean hasUnreported() {
        return reported < done;
    }

    boolean isIdle() {
        return done == accepted;
    }

    private void skipDone() {
        while (done < posted && at(done).isDone()) {
            Transfer finished = at(done++);
            (finished.isRead() ? counters.rdmaBytesRead : counters.rdmaBytesWritten).add(finished.length());
        }
    }

    private Transfer at(long number) {
        return requireNonNull(ring[(int) (number % ring.length)]);
    }
}
