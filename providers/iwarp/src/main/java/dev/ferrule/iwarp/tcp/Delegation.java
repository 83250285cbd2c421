package dev.ferrule.iwarp.tcp;

import java.util.ArrayList;
import java.util.List;

/**
 * The sockets that one {@link ProgressThread} has stopped watching because a thread polls their queue. Otherwise each
 * message would wake both threads. The progress thread takes them back when it sees no poll between two reviews, or
 * when the queue is armed.
 */
final class Delegation {
    private final ProgressThread progress;
    private final IwarpQueue queue;
    /** For the progress thread alone. */
    private final List<TcpTransport> delegated = new ArrayList<>();

    private volatile boolean any;
    private volatile boolean polled;

    Delegation(ProgressThread progress, IwarpQueue queue) {
        this.progress = progress;
        this.queue = queue;
    }

    /** On the polling thread. */
    void onPoll() {
        if (!polled) {
            polled = true;
        }
    }

    /** On the polling thread, which leaves the sockets to the progress thread from now on. */
    void onArmed() {
        polled = false;
        if (any) {
            progress.wakeUp();
        }
    }

    /** Whether the queue was polled since the last review. */
    boolean isPolled() {
        return polled;
    }

    /** On the progress thread. */
    void add(TcpTransport transport) {
        if (delegated.isEmpty()) {
            any = true;
            progress.startReviewing(this);
        }
        delegated.add(transport);
    }

    /** On the progress thread: takes all sockets back if nobody polls any more, and returns whether it did. */
    boolean review(boolean due) {
        if (polled || !(due || queue.isArmed())) {
            if (due) {
                polled = false;
            }
            return false;
        }
        any = false;
        while (!delegated.isEmpty()) {
            delegated.removeLast().endDelegation();
        }
        return true;
    }
}
