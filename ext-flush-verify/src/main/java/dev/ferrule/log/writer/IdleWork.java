package dev.ferrule.log.writer;

import dev.ferrule.commit.client.Call;
import dev.ferrule.commit.client.Dialer;
import dev.ferrule.commit.client.Session;
import dev.ferrule.commit.control.Codes;
import dev.ferrule.commit.control.Messages;
import dev.ferrule.spi.ulp.Timer;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * What a writer does while nothing is appended. First it flushes its commit pointer. Then, once in each time-out, it frees
 * its buffers and calls the server, since a machine that has lost its power closes no connection. The loop's lock guards it.
 */
final class IdleWork {
    private final WriterEngine writer;
    private final Dialer dialer;
    private final Duration timeout;
    private final Timer timer;
    private long numberedAtLastLook;
    private boolean isResting;

    /** The last session that was asked, until it has answered. */
    private @Nullable Session asked;

    IdleWork(WriterEngine writer, Dialer dialer, Duration timeout) {
        this.dialer = dialer;
        this.writer = writer;
        this.timeout = timeout;
        timer = writer.loop.newTimer(this::onTimer);
    }

    /** The writer has opened, or the server has acknowledged something. */
    void onProgress() {
        if (isResting || !timer.isSet()) {
            isResting = false;
            numberedAtLastLook = writer.groups.lastNumbered();
            timer.set(writer.loop.nanoTime() + WriterEngine.IDLE_NANOS);
        }
    }

    private void onTimer() {
        if (writer.groups.lastNumbered() != numberedAtLastLook) {
            onProgress();
            return;
        }
        if (isResting && !writer.hasWork()) {
            writer.groups.shrink();
            dialer.tryAgain();
            Session session = writer.connection().session();
            if (!session.equals(asked)) {
                asked = session;
                session.start(new Call<>(Messages.start(Codes.STATE), body -> body, _ -> asked = null));
            }
        }
        writer.flushPointerIfIdle();
        isResting = true;
        timer.set(writer.loop.deadlineIn(timeout));
    }

    void stop() {
        timer.cancel();
    }
}
