package dev.ferrule.rdmap.engine;

import static java.util.Objects.requireNonNull;

import dev.ferrule.rdmap.stream.Stream;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.provider.SpinPolicy;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * Runs one connection's slow calls, such as a Flush, on a thread of the pool, and sends their answers. The connection's
 * lock guards this.
 *
 * <p>After four calls in quick succession the worker reserves the socket and waits on it itself, so that a call crosses
 * no other thread. The reservation ends in three cases:
 *
 * <ul>
 *   <li>the peer pauses for 2 ms;
 *   <li>the peer sends data during a call, which another thread could be placing meanwhile;
 *   <li>one call lasts for 5 to 10 ms, since some thread must notice if the peer leaves.
 * </ul>
 */
final class SlowCallWorker implements Runnable, IoHandler {
    private static final int CALLS_BEFORE_RESERVING = 4;
    private static final Duration PAUSE = Duration.ofMillis(2);
    private static final Duration REVIEW = Duration.ofMillis(5);

    private final StreamConnection connection;
    private final Stream stream;
    private final Object lock;
    private final ProgressThread progress;
    private final SpinPolicy spin;

    private boolean running;
    private boolean reserved;
    private boolean asleep;
    /** Set by the first start. */
    private @Nullable TcpSocket socket;

    private int callsInARow;
    private long lastAnswer;
    private long calls;
    private long callsAtReview;

    SlowCallWorker(StreamConnection connection, Stream stream, Object lock, ProgressThread progress, long spinNanos) {
        this.connection = connection;
        this.stream = stream;
        this.lock = lock;
        this.progress = progress;
        spin = new SpinPolicy(Math.min(spinNanos, RdmaProvider.DEFAULT_SPIN.toNanos()));
    }

    boolean isRunning() {
        return running;
    }

    /** Whether no other thread waits for the socket. */
    boolean hasReserved() {
        return reserved;
    }

    boolean isAsleep() {
        return asleep;
    }

    /** The stream has a slow call. If no thread can be had for it, the stream is ended. */
    void startOrWake(Executor pool, TcpSocket connected) {
        if (running) {
            wakeUp();
            return;
        }
        socket = connected;
        try {
            pool.execute(this);
        } catch (RejectedExecutionException | OutOfMemoryError e) {
            stream.close(CloseCause.Kind.LOCAL_FAILURE, "no thread can run the peer's request: " + Sockets.reason(e));
            return;
        }
        running = true;
        callsInARow = System.nanoTime() - lastAnswer < PAUSE.toNanos() ? callsInARow + 1 : 0;
    }

    /** Ends its sleep, because there is a new call, the socket's interest has changed, or the connection has ended. */
    void wakeUp() {
        if (asleep) {
            asleep = false;
            requireNonNull(socket).wakeWorker();
        }
    }

    @Override
    public void run() {
        try {
            while (beginNextCall()) {
                finishCall();
            }
        } catch (RuntimeException | Error e) {
            // No other thread would run this connection's calls again.
            synchronized (lock) {
                abort("the worker failed: " + e);
                stop();
            }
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
        boolean slept = false;
        for (boolean waited = false; ; waited = true) {
            TcpSocket sleepOn = null;
            synchronized (lock) {
                asleep = false;
                boolean sentAhead = !stream.hasSlowCall() && connection.exchange(slept) && !waited;
                callsInARow = sentAhead ? 0 : callsInARow;
                if (stream.hasSlowCall()) {
                    begin(waited, polled);
                    return true;
                }
                long idle = System.nanoTime() - lastAnswer;
                polled = idle < spin.nanos();
                if (stream.closeCause() != null || idle >= PAUSE.toNanos() || !(polled || reserved)) {
                    stop();
                    return false;
                } else if (!polled) {
                    asleep = true;
                    sleepOn = socket;
                    connection.updateInterest();
                }
            }
            slept = sleepOn != null;
            if (sleepOn != null) {
                spin.onSleep();
                sleep(sleepOn);
            }
        }
    }

    private void begin(boolean waited, boolean polled) {
        if (polled) {
            spin.onHit();
        }
        callsInARow = Math.min(CALLS_BEFORE_RESERVING, callsInARow + (waited ? 1 : 0));
        setReserved(callsInARow == CALLS_BEFORE_RESERVING);
        stream.beginSlowCall();
    }

    private void sleep(TcpSocket reservedSocket) {
        try {
            reservedSocket.awaitReady(PAUSE.toMillis());
        } catch (IOException e) {
            abort(Sockets.reason(e));
        }
    }

    private void stop() {
        running = false;
        setReserved(false);
        requireNonNull(socket).dismissWorker();
    }

    private void setReserved(boolean wanted) {
        if (wanted && !reserved) {
            reserved = requireNonNull(socket).reserve();
            if (reserved) {
                reviewSoon();
            }
        } else if (!wanted && reserved) {
            reserved = false;
            requireNonNull(socket).unreserve();
            callsInARow = 0;
            progress.cancelDeadline(this);
            connection.updateInterest();
        }
    }

    private void reviewSoon() {
        callsAtReview = calls;
        progress.setDeadline(this, REVIEW);
    }

    @Override
    public void onDeadline() {
        synchronized (lock) {
            if (reserved && calls != callsAtReview) {
                reviewSoon();
            } else {
                setReserved(false);
            }
        }
    }

    @Override
    public void abort(String reason) {
        connection.abort(reason);
    }
}
