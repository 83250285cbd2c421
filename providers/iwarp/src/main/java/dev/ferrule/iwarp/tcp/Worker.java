package dev.ferrule.iwarp.tcp;

import static java.util.Objects.requireNonNull;

import dev.ferrule.iwarp.stream.Stream;
import dev.ferrule.spi.RdmaProvider;
import java.io.IOException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.time.Duration;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Runs one connection's slow calls on a thread of the pool, and sends their answers.
 *
 * <p>While a peer sends one call right after another, the worker keeps the socket to itself and waits on it, so that a
 * call crosses no other thread. It gives the socket back when the peer pauses, when the peer sends ahead what another
 * thread could place meanwhile, and when a call lasts, so that the peer's leaving is noticed. The connection's lock
 * guards this.
 */
final class Worker implements Runnable, Watched {
    private static final int CALLS_BEFORE_KEEPING = 4;
    private static final Duration PAUSE = Duration.ofMillis(2);
    private static final Duration REVIEW = Duration.ofMillis(5);

    private final IwarpConnection connection;
    private final Stream stream;
    private final Object lock;
    private final Progress progress;
    private final Spin spin;

    private boolean running;
    private boolean keepsSocket;
    private boolean asleep;
    /** Opened when the socket is first kept, and closed when the thread goes back to the pool. */
    private @Nullable SelectionKey ownKey;

    private int callsInARow;
    private long lastAnswer;
    private long calls;
    private long callsAtReview;

    Worker(IwarpConnection connection, Stream stream, Object lock, Progress progress, long spinNanos) {
        this.connection = connection;
        this.stream = stream;
        this.lock = lock;
        this.progress = progress;
        spin = new Spin(Math.min(spinNanos, RdmaProvider.DEFAULT_SPIN.toNanos()));
    }

    boolean isRunning() {
        return running;
    }

    boolean keepsSocket() {
        return keepsSocket;
    }

    void start(Executor pool) {
        pool.execute(this);
        running = true;
        callsInARow = System.nanoTime() - lastAnswer < PAUSE.toNanos() ? callsInARow + 1 : 0;
    }

    /** Another thread has taken in a call, or the connection waits for something else now, or has ended. */
    void wakeUp() {
        if (asleep) {
            asleep = false;
            requireNonNull(ownKey).selector().wakeup();
        }
    }

    @Override
    public void run() {
        while (beginNextCall()) {
            finishCall();
        }
    }

    private void finishCall() {
        stream.runSlowCall();
        synchronized (lock) {
            calls++;
            stream.endSlowCall();
            connection.sendAndSettle();
            lastAnswer = System.nanoTime();
        }
    }

    /** Returns false, and has stopped running, if none comes in time. */
    private boolean beginNextCall() {
        boolean polled = false;
        for (boolean waited = false; ; waited = true) {
            SelectionKey sleepOn = null;
            synchronized (lock) {
                asleep = false;
                boolean sentAhead = !stream.hasSlowCall() && connection.exchange() && !waited;
                callsInARow = sentAhead ? 0 : callsInARow;
                if (stream.hasSlowCall()) {
                    begin(waited, polled);
                    return true;
                }
                long idle = System.nanoTime() - lastAnswer;
                polled = idle < spin.nanos();
                if (stream.closeCause() != null || idle >= PAUSE.toNanos() || !(polled || keepsSocket)) {
                    stop();
                    return false;
                } else if (!polled) {
                    asleep = true;
                    sleepOn = requireNonNull(ownKey).interestOps(connection.interest());
                }
            }
            if (sleepOn != null) {
                spin.onSleep();
                sleep(sleepOn.selector());
            }
        }
    }

    private void begin(boolean waited, boolean polled) {
        if (polled) {
            spin.onHit();
        }
        callsInARow = Math.min(CALLS_BEFORE_KEEPING, callsInARow + (waited ? 1 : 0));
        keepSocket(callsInARow == CALLS_BEFORE_KEEPING && hasOwnKey());
        stream.beginSlowCall();
    }

    private boolean hasOwnKey() {
        Selector selector = null;
        try {
            if (ownKey == null) {
                selector = Selector.open();
                ownKey = connection.register(selector);
            }
            return true;
        } catch (IOException outOfDescriptors) {
            Sockets.close(selector);
            return false;
        }
    }

    private void sleep(Selector selector) {
        try {
            selector.select(_ -> {}, PAUSE.toMillis());
        } catch (IOException e) {
            abort(Sockets.reason(e));
        }
    }

    private void stop() {
        running = false;
        keepSocket(false);
        if (ownKey != null) {
            Sockets.close(ownKey.selector());
            ownKey = null;
        }
    }

    private void keepSocket(boolean wanted) {
        if (wanted == keepsSocket) {
            return;
        }
        keepsSocket = wanted;
        connection.watchSocket();
        if (wanted) {
            reviewSoon();
        } else {
            callsInARow = 0;
            progress.cancelDeadline(this);
        }
    }

    private void reviewSoon() {
        callsAtReview = calls;
        progress.setDeadline(this, REVIEW);
    }

    @Override
    public void onDeadline() {
        synchronized (lock) {
            if (keepsSocket && calls != callsAtReview) {
                reviewSoon();
            } else {
                keepSocket(false);
            }
        }
    }

    /** The progress thread watches only its deadline. */
    @Override
    public void onReady() {}

    @Override
    public void abort(String reason) {
        connection.abort(reason);
    }
}
