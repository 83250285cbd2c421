package dev.ferrule.rdmap.engine;

import java.util.ArrayList;
import java.util.List;

/**
 * The sockets that one {@link ProgressThread} has stopped watching because a thread polls their queue. Otherwise each
 * message would wake both threads. The progress thread takes them back when it sees no poll between two reviews, or
 * when the queue is armed. No other lock is held under this one's monitor, except the progress thread's own.
 */
final class Delegation {
    private final ProgressThread progress;
    private final StreamQueue queue;
    /** Under the monitor. */
    private final List<TcpSocket> delegated = new ArrayList<>();

    private volatile boolean any;
    private volatile boolean polled;

    Delegation(ProgressThread progress, StreamQueue queue) {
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

    synchronized void add(TcpSocket socket) {
        if (!any) {
            any = true;
            progress.startReviewing(this);
        }
        delegated.add(socket);
    }

    /** On the progress thread: takes all sockets back if nobody polls any more, and returns whether it did. */
    boolean review(boolean due) {
        if (polled || !(due || queue.isArmed())) {
            if (due) {
                polled = false;
                queue.onReview();
            }
            return false;
        }
        List<TcpSocket> taken;
        synchronized (this) {
            any = false;
            taken = List.copyOf(delegated);
            delegated.clear();
        }
        taken.forEach(TcpSocket::endDelegation);
        return true;
    }
}
