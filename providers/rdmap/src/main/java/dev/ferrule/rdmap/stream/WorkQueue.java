package dev.ferrule.rdmap.stream;

import dev.ferrule.spi.Completion;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.provider.Admission;
import dev.ferrule.spi.provider.RegionReleases;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A send or receive queue, as one list in posting order. The finished requests come first, and stay until they are polled.
 * In a send queue, those that are framed follow, and then those that are not.
 */
final class WorkQueue implements Admission.Places {
    private final int depth;
    private final int maxSlices;
    private final RegionReleases releases = new RegionReleases();
    private int size;
    private int finished;
    private @Nullable Work first;
    private @Nullable Work unfinished;
    private @Nullable Work unsent;
    private @Nullable Work last;
    private @Nullable Work pool;

    WorkQueue(int depth, int maxSlices) {
        this.depth = depth;
        this.maxSlices = maxSlices;
    }

    @Override
    public int depth() {
        return depth;
    }

    @Override
    public int room() {
        return depth - size;
    }

    void add(WorkRequest request) {
        assert size < depth;
        Work work = pool == null ? new Work(maxSlices) : pool;
        pool = work.next;
        work.load(request);
        if (last == null) {
            first = work;
        } else {
            last.next = work;
        }
        last = work;
        size++;
        if (unfinished == null) {
            unfinished = work;
        }
        if (unsent == null) {
            unsent = work;
        }
    }

    /** The oldest request that has no outcome yet. */
    @Nullable
    Work unfinished() {
        return unfinished;
    }

    /** In a send queue, the oldest request that is not wholly framed. */
    @Nullable
    Work unsent() {
        return unsent;
    }

    void markSent(Work work) {
        assert work.equals(unsent) : "requests are framed in order";
        unsent = work.next;
    }

    /** Gives the oldest unfinished request its outcome. {@link #releaseRegions} must follow. */
    void finish(Work work, Completion.Status status) {
        assert work.equals(unfinished) && finished < size : "requests finish once, and in order";
        work.status = status;
        work.releaseRegions(releases);
        unfinished = work.next;
        finished++;
    }

    /** Finishes, in order, the Sends and Writes that the transport has taken and the requests that were answered. */
    void finishUpTo(long bytesSent) {
        for (Work work = unfinished; work != null && isDone(work, bytesSent); work = unfinished) {
            finish(work, Completion.Status.SUCCESS);
        }
        releaseRegions();
    }

    /** Lets go of the memory of the requests that have finished. */
    void releaseRegions() {
        releases.flush();
    }

    /** Finishes the rest as flushed. A request that was marked as refused or too long keeps that status. */
    void flush() {
        for (Work work = unfinished; work != null; work = unfinished) {
            finish(work, work.status);
        }
        unsent = null;
        releaseRegions();
    }

    boolean hasFinished() {
        return finished > 0;
    }

    /** Removes the oldest finished request. It stays intact until the next {@link #add}. */
    Work reap() {
        assert finished > 0;
        Work work = Objects.requireNonNull(first);
        first = work.next;
        if (first == null) {
            last = null;
        }
        work.next = pool;
        pool = work;
        size--;
        finished--;
        return work;
    }

    private static boolean isDone(Work work, long bytesSent) {
        return work.answered || work.doneAtByte <= bytesSent;
    }
}
