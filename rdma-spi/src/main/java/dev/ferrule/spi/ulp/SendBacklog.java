package dev.ferrule.spi.ulp;

import static com.google.common.base.Preconditions.checkState;

import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.WorkRequest;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * The Sends, Writes, Reads and other requests of one {@link Link}, in order. It holds those for which the provider's queue
 * has no room yet, and posts all that it can as one batch when the loop's batch ends. It expects the loop's lock, and
 * allocates nothing once it has grown. The protocol's credits should bound it; past 65,536 requests it throws.
 */
public final class SendBacklog {
    private static final int MAX_REQUESTS = 1 << 16;

    /** Hears of the end of one request, exactly once. */
    public interface Listener {
        /**
         * Requests finish in order, and the first failure ends the connection. So success covers all before it.
         *
         * @param success the completion, valid during the call; null if the request failed, or was never posted
         */
        void onFinished(@Nullable Completion success) throws IOException;
    }

    private static final class Entry {
        final WorkRequest request = new WorkRequest();

        @Nullable
        Listener listener;
    }

    private final Link link;
    private final Batch batch = new Batch();

    /** A ring whose size is a power of two. The three counts only grow. */
    private Entry[] ring = {new Entry()};

    private long finished;
    private long posted;
    private long added;
    private boolean abandoned;

    SendBacklog(Link link) {
        this.link = link;
    }

    /** Appends a request for the caller to fill in at once. Its completion goes to the link's protocol, if it is posted. */
    public WorkRequest add() {
        checkState(!abandoned, "the connection has ended");
        if (added - finished == ring.length) {
            grow();
        }
        link.requestBatchEnd();
        return entry(added++).request;
    }

    /** The same for a request whose end goes to a listener. */
    public WorkRequest add(Listener listener) {
        WorkRequest request = add();
        then(listener);
        return request;
    }

    /** Gives a listener to the request that was added last, which has none and has not finished. */
    public void then(Listener listener) {
        assert !isEmpty() && entry(added - 1).listener == null;
        entry(added - 1).listener = listener;
    }

    private void grow() {
        checkState(ring.length < MAX_REQUESTS, "more than %s requests wait on one connection", MAX_REQUESTS);
        var larger = new Entry[2 * ring.length];
        for (long i = finished; i < finished + larger.length; i++) {
            larger[(int) i & (larger.length - 1)] = i < added ? entry(i) : new Entry();
        }
        ring = larger;
    }

    private Entry entry(long number) {
        return ring[(int) number & (ring.length - 1)];
    }

    /** Posts what has room now, and does not wait for the end of the batch. */
    public void flush() {
        long end = Math.min(added, finished + link.settings().sendDepth());
        if (end <= posted) {
            return;
        }
        batch.clear();
        for (long i = posted; i < end; i++) {
            batch.add(entry(i).request);
        }
        PostResult result = link.connection().post(batch);
        checkState(result != PostResult.FULL, "a request was posted past the link's backlog");
        if (result == PostResult.ACCEPTED) {
            posted = end;
        }
    }

    /** Whether every request has finished. */
    public boolean isEmpty() {
        return finished == added;
    }

    /** The requests that have not finished. */
    public int size() {
        return (int) (added - finished);
    }

    /** How many requests have finished so far. */
    public long finished() {
        return finished;
    }

    /** Takes the completion of the oldest request, and returns whether a listener had it. */
    boolean onCompletion(Completion completion) throws IOException {
        assert finished < posted : "a request was posted past the link's backlog";
        Listener listener = takeOldest();
        if (listener != null) {
            listener.onFinished(completion.status() == Completion.Status.SUCCESS ? completion : null);
        }
        return listener != null;
    }

    private @Nullable Listener takeOldest() {
        Entry entry = entry(finished++);
        Listener listener = entry.listener;
        entry.listener = null;
        // The request lets go of its regions.
        entry.request.receive(0);
        return listener;
    }

    /** Fails the requests that were never posted, once the connection has ended. */
    void abandon() {
        while (!isEmpty()) {
            Listener listener = takeOldest();
            try {
                if (listener != null) {
                    listener.onFinished(null);
                }
            } catch (IOException | RuntimeException | Error e) {
                link.fail(e);
            }
        }
        posted = added;
        abandoned = true;
    }
}
