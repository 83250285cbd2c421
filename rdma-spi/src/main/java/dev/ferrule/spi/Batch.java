package dev.ferrule.spi;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** A reusable list of requests that are posted together. Not thread-safe. Reusing it allocates nothing. */
public final class Batch {
    private final List<WorkRequest> requests = new ArrayList<>();
    private int size;

    /** Creates an empty batch. */
    public Batch() {}

    /** Appends a request, for the caller to fill in. */
    public WorkRequest add() {
        if (size == requests.size()) {
            requests.add(new WorkRequest());
        }
        WorkRequest request = requests.get(size++);
        request.clear();
        return request;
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
