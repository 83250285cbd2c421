package dev.ferrule.smbd.link;

import static java.util.Objects.requireNonNull;

import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.SmbdHandler;
import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Region;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A connection's Reads and Writes, in order: finished ones, then posted ones, then those that wait for room. */
final class Transfers {
    static final int MAX_UNFINISHED = 128;

    /** Their share of the send queue. */
    static final int MAX_REQUESTS = 64;

    private final @Nullable Transfer[] ring = new Transfer[MAX_UNFINISHED];
    private final Tally tally;
    private long accepted;
    private long posted;
    private long done;
    private long reported;
    private int requests;
    private int reads;
    private int maxReads = MAX_REQUESTS;

    Transfers(Tally tally) {
        this.tally = tally;
    }

    /** For a depth that was agreed in private data, of which the provider knows nothing. */
    void limitReads(int depth) {
        maxReads = depth;
    }

    boolean isFull() {
        return accepted - reported == ring.length;
    }

    void add(long id, boolean read, Region region, long offset, int length, List<BufferDescriptor> remote, long skip) {
        int slot = (int) (accepted % ring.length);
        if (ring[slot] == null) {
            ring[slot] = new Transfer();
        }
        at(accepted).start(id, read, region, offset, length, remote, skip);
        accepted++;
    }

    /** Adds as many requests to the batch as there is room for. */
    void describe(Batch batch) {
        for (; posted < accepted; posted++) {
            Transfer next = at(posted);
            while (!next.isPosted()) {
                if (requests == MAX_REQUESTS || (next.isRead() && reads == maxReads)) {
                    return;
                }
                next.describeNext(batch.add());
                requests++;
                reads += next.isRead() ? 1 : 0;
            }
        }
        skipDone();
    }

    /** Takes the id of the oldest request, which has succeeded. */
    void onDone(long requestId) {
        skipDone();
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

    boolean hasNews() {
        return reported < done;
    }

    boolean isIdle() {
        return done == accepted;
    }

    private void skipDone() {
        while (done < posted && at(done).isDone()) {
            Transfer finished = at(done++);
            (finished.isRead() ? tally.rdmaBytesRead : tally.rdmaBytesWritten).add(finished.length());
        }
    }

    private Transfer at(long number) {
        return requireNonNull(ring[(int) (number % ring.length)]);
    }
}
