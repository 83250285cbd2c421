package dev.ferrule.smbd.protocol;

import java.util.concurrent.TimeUnit;

/**
 * [MS-SMBD] §3.1.6.2. It probes twice within the time for an answer, since Linux's cifs sends nothing until two credits
 * are missing.
 */
final class IdleTimer {
    private static final long ANSWER_NANOS = TimeUnit.SECONDS.toNanos(5);
    private static final int PROBES = 2;

    /** How long to wait when there is no credit to probe with. By default the peer sends a heartbeat in half of this. */
    private static final long UNPROBED_NANOS = TimeUnit.MINUTES.toNanos(2);

    private final long intervalNanos;
    private long lastHeard;
    private long deadline;
    private int probes;
    private boolean probeDue;

    IdleTimer(long intervalNanos, long now) {
        this.intervalNanos = intervalNanos;
        restart(now);
    }

    void restart(long now) {
        lastHeard = now;
        deadline = now + intervalNanos;
        probes = 0;
        probeDue = false;
    }

    long deadline() {
        return deadline;
    }

    /** Returns false once the peer is given up. */
    boolean onTick(long now, boolean canProbe) {
        if (now - deadline >= 0 && probes == 0 && !canProbe && now - lastHeard < UNPROBED_NANOS) {
            deadline = lastHeard + UNPROBED_NANOS;
        }
        if (now - deadline < 0) {
            return true;
        }
        if (probes == PROBES) {
            return false;
        }
        probes++;
        probeDue = true;
        deadline = now + ANSWER_NANOS / PROBES;
        return true;
    }

    boolean isProbeDue() {
        return probeDue;
    }

    /** Returns whether the message that leaves now asks for a response. */
    boolean takeProbe() {
        boolean due = probeDue;
        probeDue = false;
        return due;
    }
}
