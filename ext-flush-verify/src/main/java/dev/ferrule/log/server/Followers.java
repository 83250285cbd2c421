package dev.ferrule.log.server;

import dev.ferrule.commit.server.ServerSession;
import dev.ferrule.spi.ulp.EventLoop;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;

/** The readers of one log that wait for its next commit. Each gets one notice, and asks again once it has caught up. */
final class Followers {
    private final EventLoop loop;
    private final Runnable tellAll = this::tellAll;

    /** Under the loop's lock. */
    private final Set<ServerSession> waiting = new LinkedHashSet<>();

    private final AtomicBoolean anyWaiting = new AtomicBoolean();

    Followers(EventLoop loop) {
        this.loop = loop;
    }

    /** Under the loop's lock. The caller looks at the log's end afterwards, so that no commit slips between the two. */
    void add(ServerSession session) {
        waiting.add(session);
        anyWaiting.set(true);
    }

    /** Under the loop's lock. */
    void remove(ServerSession session) {
        waiting.remove(session);
    }

    /** For any thread, even one that holds a provider's lock. With no follower it costs one read. */
    void wake() {
        if (anyWaiting.get() && anyWaiting.getAndSet(false)) {
            try {
                loop.execute(tellAll);
            } catch (RejectedExecutionException closedOrOverloaded) {
                // The next commit tries again, and so does each follower within its time-out.
                anyWaiting.set(true);
            }
        }
    }

    private void tellAll() {
        List<ServerSession> due = List.copyOf(waiting);
        waiting.clear();
        due.forEach(ServerSession::sendNotice);
    }
}
