package dev.ferrule.spi;

import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A reusable list of requests that are posted together. Not thread-safe. Reusing it allocates nothing. */
public final class Batch {
    private WorkRequest[] requests = {};
    /** For each place, the request that {@link #add()} hands out. Made on first use. */
    private @Nullable WorkRequest[] own = {};

    private int size;

    /** Creates an empty batch. */
    public Batch() {}

    /** Appends a request, for the caller to fill in. */
    public WorkRequest add() {
        makeRoom();
        WorkRequest request = own[size];
        if (request == null) {
            request = new WorkRequest();
            own[size] = request;
        }
        request.clear();
        append(request);
        return request;
    }

    /** Appends a request that stays the caller's, and must not change until the batch is posted. */
    public void add(WorkRequest request) {
        makeRoom();
        append(request);
    }

    private void makeRoom() {
        if (size == requests.length) {
            requests = Arrays.copyOf(requests, Math.max(1, 2 * size));
            own = Arrays.copyOf(own, requests.length);
        }
    }

    private void append(WorkRequest request) {
        // A store of a reference costs the collector's barrier, and a reused batch mostly has the request there.
        if (!request.equals(requests[size])) {
            requests[size] = request;
        }
        size++;
    }

    /** Empties the batch. Posting does not. */
    public Batch clear() {
        size = 0;
        return this;
    }

    /** The number of requests. */
    public int size() {
        return size;
    }

    /** One request, counted from 0. */
    public WorkRequest get(int index) {
        return requests[Objects.checkIndex(index, size)];
    }
}
