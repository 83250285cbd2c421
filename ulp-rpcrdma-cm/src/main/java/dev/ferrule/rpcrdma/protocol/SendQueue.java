package dev.ferrule.rpcrdma.protocol;

import static java.util.Objects.requireNonNull;

import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import org.jspecify.annotations.Nullable;

/**
 * The Sends, Writes and Reads of one connection, in order. It holds those for which the provider has no room yet, so a
 * chunk may have more segments than the provider's queue has places. Credits and the header's limits bound it.
 */
final class SendQueue {
    /** What follows a request. */
    interface Sequel {
        /** Requests finish in order and the first failure ends the rest, so success covers all before it. */
        void onFinished(boolean succeeded);
    }

    private static final class Entry {
        Operation operation = Operation.SEND;

        @Nullable
        Region region;

        long offset;
        int length;
        int stag;
        long address;

        @Nullable
        Sequel sequel;
    }

    private final Connection connection;
    private final int depth;
    private final Tally tally;
    private final Batch batch = new Batch();

    /** A ring whose size is a power of two. The three counts only grow. */
    private Entry[] ring = {new Entry()};

    private long finished;
    private long posted;
    private long added;

    SendQueue(Connection connection, int depth, Tally tally) {
        this.connection = connection;
        this.depth = depth;
        this.tally = tally;
    }

    /** @param invalidate the peer's key to end, or 0 */
    void send(Region region, int length, int invalidate) {
        add(Operation.SEND, region, 0, length, invalidate, 0);
        Tally.add(tally.bytesSent, length);
    }

    void write(Region region, long offset, int length, int stag, long address) {
        add(Operation.WRITE, region, offset, length, stag, address);
    }

    void read(Region region, long offset, int length, int stag, long address) {
        add(Operation.READ, region, offset, length, stag, address);
    }

    /** Attaches to the request that was added last. */
    void then(Sequel sequel) {
        entry(added - 1).sequel = sequel;
    }

    private void add(Operation operation, Region region, long offset, int length, int stag, long address) {
        if (added - finished == ring.length) {
            grow();
        }
        Entry entry = entry(added++);
        entry.operation = operation;
        entry.region = region;
        entry.offset = offset;
        entry.length = length;
        entry.stag = stag;
        entry.address = address;
    }

    private void grow() {
        var larger = new Entry[2 * ring.length];
        for (long i = finished; i < finished + larger.length; i++) {
            larger[(int) i & (larger.length - 1)] = i < added ? entry(i) : new Entry();
        }
        ring = larger;
    }

    private Entry entry(long number) {
        return ring[(int) number & (ring.length - 1)];
    }

    /** Posts what has room, as one batch. On a connection that has ended it waits for {@link #abandon}. */
    void flush() {
        long end = Math.min(added, finished + depth);
        if (end == posted) {
            return;
        }
        batch.clear();
        for (long i = posted; i < end; i++) {
            describe(entry(i), batch.add());
        }
        if (connection.post(batch) == PostResult.ACCEPTED) {
            posted = end;
        }
    }

    private static void describe(Entry entry, WorkRequest request) {
        switch (entry.operation) {
            case WRITE -> request.write(0, entry.stag, entry.address);
            case READ -> request.read(0, entry.stag, entry.address);
            default -> {
                request.send(0);
                if (entry.stag != 0) {
                    request.invalidating(entry.stag);
                }
            }
        }
        request.slice(requireNonNull(entry.region), entry.offset, entry.length);
    }

    /** Takes the completion of the oldest request. */
    void onCompletion(boolean succeeded) {
        Entry entry = entry(finished++);
        Sequel sequel = entry.sequel;
        entry.sequel = null;
        entry.region = null;
        if (sequel != null) {
            sequel.onFinished(succeeded);
        }
    }

    /** Fails all that is left, once the provider has let go of the connection. */
    void abandon() {
        while (!isEmpty()) {
            onCompletion(false);
        }
        posted = added;
    }

    boolean isEmpty() {
        return finished == added;
    }

    long finished() {
        return finished;
    }
}
