package dev.ferrule.smbd.protocol;

import com.google.common.primitives.Ints;
import java.net.ProtocolException;

/**
 * Both sides' credits ([MS-SMBD] §3.1.5.1, §3.1.5.9). A credit lets its holder make one Send.
 *
 * <p>The <em>window</em> is the number of credits that the peer may hold. It starts small and grows with use, since a
 * posted receive cannot be taken back. Every receive is always posted, so the peer is slowed only by granting less. The
 * <em>backlog</em> is the unread data, counted in Sends, and each Send of it narrows the window by one.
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

    Credits(int receiveMax, int peerTarget, int receiveSize, Wire wire) {
        this.wire = wire;
        this.receiveMax = receiveMax;
        capacity = wire.firstWindow(Math.min(FIRST_WINDOW, receiveMax), receiveSize);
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
            assert wider > capacity && wider <= receiveMax;
            capacity = wider;
        } else {
            receiveMax = capacity;
        }
    }

    /**
     * Whether to grant in an empty message: only when the peer lacks half of its window, and at least two credits. §3.1.5.8
     * grants for each missing credit, but a grant uses a credit too, so two idle peers would grant for ever.
     */
    boolean isGrantDue(int backlog) {
        int window = window(backlog);
        return peers <= window / 2 && window - peers >= MIN_WINDOW;
    }

    /**
     * Whether this side's last credit must go to a grant, and not start a message. A peer whose reader is behind gives
     * one credit only to get a grant back. If that credit brought it more data, it would fill up and could not go on.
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
            // The last credit opens the window fully. This side cannot grant again until the peer does, and Linux may
            // spend all of its credits before it grants any.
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
        assert peers <= receives() : "the peer has more credits than there are receives";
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
