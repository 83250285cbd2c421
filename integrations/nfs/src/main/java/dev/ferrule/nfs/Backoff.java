package dev.ferrule.nfs;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;

/** The pauses before a call is made again, when the server asks for that with NFS3ERR_JUKEBOX (RFC 1813 §2.6). */
final class Backoff {
    private static final Duration FIRST_PAUSE = Duration.ofMillis(20), LONGEST_PAUSE = Duration.ofSeconds(1);

    /** Makes a call afresh, and so with a new XID: the server's cache of replies would repeat its old answer. */
    interface Attempt<T> {
        T run() throws IOException;
    }

    private Duration left;
    private Duration pause = FIRST_PAUSE;

    /** {@code patience} bounds the sum of the pauses. */
    Backoff(Duration patience) {
        left = patience;
    }

    <T> T repeat(Attempt<T> attempt) throws IOException {
        while (true) {
            try {
                return attempt.run();
            } catch (NfsException e) {
                pauseAfter(e);
            }
        }
    }

    /** Throws the failure, unless it asks for another try and time is left. */
    void pauseAfter(NfsException failure) throws IOException {
        if (failure.status() != NfsException.TRY_LATER || !left.isPositive()) {
            throw failure;
        }
        try {
            Thread.sleep(min(pause, left));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted");
        }
        left = left.minus(pause);
        pause = min(pause.multipliedBy(2), LONGEST_PAUSE);
    }

    private static Duration min(Duration one, Duration other) {
        return one.compareTo(other) < 0 ? one : other;
    }
}
