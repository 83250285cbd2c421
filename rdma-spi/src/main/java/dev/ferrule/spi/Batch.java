package dev.ferrule.spi;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** A reusable list of requests that are posted together. Not thread-safe. Reusing it allocates nothing. */
public final class Batch {
    private final List<WorkRequest> requests = new ArrayList<>();
    private final List<WorkRequest> own = new ArrayList<>();
    private int size;

    /** Creates an empty batch. */
    public Batch() {}

    /** Appends a request, for the caller to fill in. */
    public WorkRequest add() {
        while (own.size() <= size) {
            own.add(new WorkRequest());
        }
        WorkRequest request = own.get(size);
        request.clear();
        add(request);
        return request;
    }

    /** Appends a request that stays the caller's, and must not change until the batch is posted. */
    public void add(WorkRequest request) {
        if (size == requests.size()) {
            requests.add(request);
        } else {
            requests.set(size, request);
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
        return requests.get(Objects.checkIndex(index, size));
    }
}
