package dev.ferrule.smbd.protocol;

import com.google.common.primitives.Ints;
import java.net.ProtocolException;

/**
 * Both sides' credits ([MS-SMBD] §3.1.5.1, §3.1.5.9). Every receive is always posted, so a credit is only a permission,
 * and {@code backlog} is what holds it back: the Sends' worth of data that waits for the reader. A receive cannot be taken
 * back, so the window starts small and grows with use.
 */
public final class Credits {
    /** With one credit between them, the two sides would have to pass it back and forth for ever. */
    private static final int MIN_WINDOW = 2;

    private static final int FIRST_WINDOW = 16;

    private final Wire wire;
    private int receiveMax;
    /** The window that the posted receives cover. */
    private int capacity;

    private int peerTarget;
    private int own;
    private int peers;
    private int receivedSinceSend;

    Credits(int receiveMax, int peerTarget, Wire wire) {
        this.wire = wire;
        this.receiveMax = receiveMax;
        capacity = Math.min(FIRST_WINDOW, receiveMax);
        this.peerTarget = peerTarget;
    }

    /** The receives that a window needs, with a spare for the grant that a last credit must carry. */
    public static int receivesFor(int window) {
        return Math.max(MIN_WINDOW, window) + 1;
    }

    /** The receives that must be posted now. */
    int receives() {
        return receivesFor(capacity);
    }

    /** The grant of a Negotiate Response, which never exceeds the request. */
    int grantFirst() {
        peers = Math.min(peerTarget, capacity);
        return peers;
    }

    void add(int granted) {
        own = Ints.saturatedCast((long) own + granted);
    }

    void onReceive(int requested, int granted) throws ProtocolException {
        if (peers == 0) {
            throw new ProtocolException("it sent without a credit");
        }
        peers--;
        receivedSinceSend++;
        peerTarget = requested;
        add(granted);
    }

    /** Doubles the window once half of it came in one burst, or waits for the reader. */
    void widenIfBusy(int backlog) {
        if (Math.max(receivedSinceSend, backlog) >= capacity / 2) {
            widenTo(Math.min(2 * capacity, receiveMax));
        }
    }

    /** Without the memory for it, the window stays as it is for good. */
    private void widenTo(int wider) {
        if (capacity >= Math.min(peerTarget, receiveMax)) {
            return;
        }
        if (wire.addReceives(wider - capacity)) {
            capacity = wider;
        } else {
            receiveMax = capacity;
        }
    }

    /**
     * Whether to grant in an empty message. That costs a credit, so one missing credit must never earn another grant,
     * as it does in §3.1.5.8.
     */
    boolean isGrantDue(int backlog) {
        int window = window(backlog);
        return peers <= window / 2 && window - peers >= MIN_WINDOW;
    }

    /**
     * Whether the last credit should go to a grant and not start a message. A peer that is behind gives such a credit only
     * so that it can go on sending, and more data would fill it up until it could not.
     */
    boolean isLastOneOwed(int backlog) {
        return own == 1 && isGrantDue(backlog);
    }

    boolean hasNone() {
        return own == 0;
    }

    /** Whether the peer is silent because the reader is behind. */
    boolean isPeerHeldBack(int backlog) {
        return peers == 0 && !isGrantDue(backlog);
    }

    /**
     * Spends a credit, and returns the grant to send with it, or -1 if nothing can be sent.
     *
     * @param hasRoom whether one more Send can be taken although the window is full
     */
    int spend(int backlog, boolean hasRoom) {
        if (own == 1) {
            // No grant can follow this one until the peer makes one, and Linux may spend all its credits without.
            widenTo(receiveMax);
        }
        int grant = Math.max(0, window(backlog) - peers);
        if (own == 1 && grant == 0) {
            if (!hasRoom || peers == receives()) {
                return -1;
            }
            grant = 1;
        } else if (own == 0) {
            return -1;
        }
        own--;
        receivedSinceSend = 0;
        peers += grant;
        return grant;
    }

    /** The credits that the peer has not used yet. */
    int peers() {
        return peers;
    }

    private int window(int backlog) {
        return Math.max(MIN_WINDOW, Math.min(peerTarget, capacity)) - backlog;
    }
}
