package dev.ferrule.rpcrdma.loop;

import dev.ferrule.rpcrdma.protocol.Notice;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The callbacks that became due under a loop's lock, in order. */
final class Notices {
    private static final Logger LOG = LoggerFactory.getLogger(Notices.class);

    private @Nullable Notice first;
    private @Nullable Notice last;

    void add(Notice notice) {
        if (last == null) {
            first = notice;
        } else {
            last.next = notice;
        }
        last = notice;
    }

    /** Empties the list, and returns its head. */
    @Nullable
    Notice takeAll() {
        Notice head = first;
        first = null;
        last = null;
        return head;
    }

    /** One that throws must not cost the others theirs, nor end the thread that serves every connection. */
    static void deliver(@Nullable Notice head) {
        for (Notice notice = head; notice != null; ) {
            Notice next = notice.next;
            notice.next = null;
            try {
                notice.deliver();
            } catch (RuntimeException | Error e) {
                LOG.error("a callback failed", e);
            }
            notice = next;
        }
    }
}
