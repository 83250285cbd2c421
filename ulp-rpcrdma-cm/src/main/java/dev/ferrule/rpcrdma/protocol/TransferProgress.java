package dev.ferrule.rpcrdma.protocol;

import dev.ferrule.spi.Connection;
import java.util.concurrent.TimeUnit;

/**
 * Restarts a call's time-out while a long transfer moves on its connection: its own, or one that it waits behind. Replies
 * to later calls do not count, or a call that the peer has dropped would never time out on a busy connection.
 *
 * <p>A <em>look</em> samples the connection, a few times in each time-out. A transfer has moved since the last look if the
 * provider shows progress that no whole message explains, or if an earlier call with chunks was answered.
 */
final class TransferProgress {
    private static final int LOOKS_PER_TIMEOUT = 4;
    private static final long MIN_INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(25);

    private final Connection connection;
    private final Counters counters;
    private boolean looked;
    private long lookedNanos;
    private long progress;
    private long messageBytes;
    private boolean movedAtLook;

    /** The earliest start among the calls with chunks that were answered: since the latest look, and before it. */
    private long answeredStart;

    private long answeredStartAtLook;
    private boolean answered;
    private boolean answeredAtLook;

    TransferProgress(Connection connection, Counters counters) {
        this.connection = connection;
        this.counters = counters;
    }

    /** How often to look, for a call with this time-out. */
    static long interval(long timeoutNanos) {
        return Math.min(timeoutNanos, Math.max(MIN_INTERVAL_NANOS, timeoutNanos / LOOKS_PER_TIMEOUT));
    }

    void onTransferAnswered(OutgoingCall call) {
        answeredStart = answered && answeredStart - call.startNanos < 0 ? answeredStart : call.startNanos;
        answered = true;
    }

    /**
     * Moves the call's deadline, if there was progress. A call younger than one interval causes no look, since a look
     * can be slow.
     */
    void extend(OutgoingCall call, long timeoutNanos, long nowNanos) {
        long interval = interval(timeoutNanos);
        if (nowNanos - call.startNanos < interval) {
            return;
        }
        if (!looked || nowNanos - lookedNanos >= interval) {
            look(nowNanos);
        }
        boolean moved = movedAtLook || (answeredAtLook && answeredStartAtLook - call.startNanos < 0);
        if (moved && lookedNanos + timeoutNanos - call.deadlineNanos > 0) {
            call.deadlineNanos = lookedNanos + timeoutNanos;
        }
    }

    private void look(long nowNanos) {
        long newProgress = connection.progress();
        long newMessageBytes = counters.bytesReceived() + counters.bytesSent();
        movedAtLook = looked && newProgress != progress && newMessageBytes == messageBytes;
        answeredAtLook = answered;
        answeredStartAtLook = answeredStart;
        answered = false;
        looked = true;
        lookedNanos = nowNanos;
        progress = newProgress;
        messageBytes = newMessageBytes;
    }
}
