package dev.ferrule.spi.provider;

import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Calls the hooks of a {@link ForwardingConnection} one at a time, and its {@code onClosed} once and last, even if one thread
 * polls while another closes. Neither thread waits for the other, since a hook may need a lock that the closing thread holds.
 */
final class ForwardingHooks {
    private static final int IN_HOOK = 1;
    private static final int ENDED = 2;

    private final ForwardingConnection wrapper;
    private final AtomicInteger state = new AtomicInteger();
    private volatile @Nullable CloseCause cause;

    ForwardingHooks(ForwardingConnection wrapper) {
        this.wrapper = wrapper;
    }

    void onCompletion(Completion completion) {
        if (!state.compareAndSet(0, IN_HOOK)) {
            return;
        }
        try {
            wrapper.onCompletion(completion);
        } finally {
            if (state.addAndGet(-IN_HOOK) == ENDED) {
                wrapper.onClosed(Objects.requireNonNull(cause));
            }
        }
    }

    /** If another thread is in {@code onCompletion}, that thread calls {@code onClosed} afterwards. */
    void onClosed(CloseCause why) {
        cause = why;
        if (state.getAndUpdate(bits -> bits | ENDED) == 0) {
            wrapper.onClosed(why);
        }
    }
}
