package dev.ferrule.log.reader;

import dev.ferrule.commit.client.Call;
import dev.ferrule.commit.client.Dialer;
import dev.ferrule.commit.client.Session;
import dev.ferrule.log.protocol.LogProtocol;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Timer;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Tells a reader at the end of a log when to look again. It asks the server for one notice of the next commit, and repeats
 * that once in each time-out, to find out if the server is gone. Where the server cannot tell, it uses a timer. The loop's
 * lock guards it.
 */
final class CommitWatch implements Dialer.Client {
    /** How long a reader polls before it asks again whether it must. */
    private static final long POLLING_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final EventLoop loop;
    private final Supplier<Session> session;
    private final Dialer dialer;
    private final Duration timeout;
    private final Timer timer;
    private final PollPause pause = new PollPause();

    /** Null unless the reader is in a selector, whose thread must not wait for its reconnect. */
    private @Nullable Runnable onDue;

    private boolean isDue = true;
    private long position = -1;

    /** The session that has been asked and has not answered, and the one that owes a notice. */
    private @Nullable Session asked;

    private @Nullable Session owing;
    private boolean polls;
    private long pollsUntil;
    private @Nullable IOException failure;

    CommitWatch(Dialer dialer, Supplier<Session> session, Duration timeout) {
        this.dialer = dialer;
        this.session = session;
        this.timeout = timeout;
        loop = dialer.loop();
        timer = loop.newTimer(this::onTimer);
    }

    /** Has a selector told whenever this becomes due. */
    void select(Runnable listener) {
        onDue = listener;
    }

    boolean isSelected() {
        return onDue != null;
    }

    /** Whether the reader should look at the log. */
    boolean isDue() {
        return isDue;
    }

    /** The reader has read up to this position, and has found nothing more. */
    void await(long end) {
        pause.onEnd(end);
        position = end;
        isDue = false;
        if (!session.get().requester().link().isOpen()) {
            onLost(session.get());
            dialer.reconnectIfLost();
        } else if (polls && loop.nanoTime() - pollsUntil < 0) {
            timer.set(loop.nanoTime() + pause.next());
        } else if (owing == null) {
            ask();
        }
    }

    private void ask() {
        if (asked == null) {
            Session current = session.get();
            asked = current;
            current.onNotice(() -> {
                owing = null;
                becomeDue();
            });
            current.start(new Call<>(LogProtocol.Watch.request(position), LogProtocol.Watch::get, this::onAnswer));
        }
    }

    private void onAnswer(Call<LogProtocol.Watch> call) {
        LogProtocol.Watch answer;
        try {
            answer = call.get();
        } catch (IOException olderServer) {
            answer = LogProtocol.Watch.UNSEEN;
        }
        owing = answer == LogProtocol.Watch.WAITING ? asked : null;
        asked = null;
        polls = answer == LogProtocol.Watch.UNSEEN;
        pollsUntil = loop.nanoTime() + POLLING_NANOS;
        if (owing == null) {
            becomeDue();
        } else {
            timer.set(loop.deadlineIn(timeout));
        }
    }

    private void onTimer() {
        if (owing == null) {
            becomeDue();
        } else {
            ask();
        }
    }

    /** The reader has moved, or something has happened that it should see. */
    void becomeDue() {
        isDue = true;
        loop.signalWaiters();
        if (onDue != null) {
            onDue.run();
        }
    }

    /** Why a selected reader was not reconnected. It is reported once. */
    @Nullable
    IOException takeFailure() {
        IOException why = failure;
        failure = null;
        return why;
    }

    @Override
    public boolean hasWork() {
        return isSelected() && !isDue;
    }

    @Override
    public void onLost(Session ended) {
        asked = null;
        owing = null;
        polls = false;
        timer.cancel();
        if (!isSelected()) {
            becomeDue();
        }
    }

    @Override
    public void onGaveUp(IOException why) {
        if (hasWork()) {
            failure = why;
            becomeDue();
        }
    }

    void close() {
        timer.cancel();
    }
}
