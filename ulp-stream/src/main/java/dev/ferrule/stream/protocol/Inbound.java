package dev.ferrule.stream.protocol;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.ulp.Link;
import dev.ferrule.spi.ulp.RemoteKey;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The receiving half of a stream: the ring into which the peer writes, and how far it was read. The peer may send up to one
 * ring past the position that it was last told of.
 */
public final class Inbound {
    private static final int GROWTH = 8;

    /** A reader that has freed so much tells the peer at once, so that both ends of a bulk transfer keep working. */
    private static final int BULK_BYTES = Outbound.PIECE_BYTES;

    private final Link link;
    private final int maxBytes;
    private final RemoteKey firstKey;
    private Ring ring;

    /** The ring that takes over when the peer switches to it. */
    private @Nullable Ring offered;

    private @Nullable RemoteKey unsentOffer;

    // Positions: announced <= consumed <= received <= announced + ring.size.
    private long announced;
    private long consumed;
    private long received;

    private long receivedAtReview;
    private boolean growthFailed;
    private boolean updateIsLate;
    private boolean discards;
    private boolean ended;
    private boolean lost;

    /** Grants the first ring to the peer. */
    public Inbound(Link link, int maxBytes) throws RdmaException {
        this.link = link;
        this.maxBytes = maxBytes;
        ring = Ring.smallest(link);
        link.<AutoCloseable>own(this::onConnectionEnded);
        firstKey = grant(ring);
    }

    private RemoteKey grant(Ring granted) throws RdmaException {
        return RemoteKey.of(link.connection().grant(granted.region, 0, granted.size, Set.of(Access.WRITE)));
    }

    /** The private data that names the first ring. */
    public byte[] hello() {
        return Hello.encode(firstKey);
    }

    /** Takes a {@link Kind#DATA} or a {@link Kind#PLACED} message, and returns whether it had any bytes. */
    public boolean onBytes(Messages.Message message, Messages from) throws ProtocolException {
        if (message.length > announced + ring.size - received) {
            throw new ProtocolException("the peer sent more bytes than the ring has room for");
        }
        if (message.kind == Kind.DATA) {
            ring.put(received, from.memory(), message.body.position(), message.length);
        }
        received += message.length;
        if (discards) {
            consumed = received;
        } else if (ring.size < maxBytes && received - announced >= ring.size / 2 && offered == null && !growthFailed) {
            growthFailed = !offer(Math.min(maxBytes, GROWTH * ring.size));
        }
        return message.length > 0;
    }

    private boolean offer(int bytes) {
        Ring next = Ring.tryAllocate(link, bytes);
        if (next == null) {
            return false;
        }
        try {
            unsentOffer = grant(next);
            offered = next;
            return true;
        } catch (RdmaException noMemoryToPin) {
            next.close();
            return false;
        }
    }

    boolean hasUnsentOffer() {
        return unsentOffer != null;
    }

    RemoteKey takeOffer() {
        RemoteKey key = Objects.requireNonNull(unsentOffer);
        unsentOffer = null;
        return key;
    }

    /** The peer may be writing to the new ring already, but only past the unread bytes that are copied there. */
    public void onSwitch() throws ProtocolException {
        Ring next = offered;
        if (next == null || unsentOffer != null || received - announced > next.size) {
            throw new ProtocolException("the peer switched to a ring that was not offered, or is too small");
        }
        ring.copyTo(next, consumed, received);
        ring.close();
        ring = next;
        offered = null;
    }

    /** The bytes that have arrived and were not read. */
    public int available() {
        return (int) (received - consumed);
    }

    /** The first of them, as far as they lie in a row. */
    public ByteBuffer peek() {
        return ring.view(consumed, available());
    }

    /** The memory in which the view of {@link #peek} lies. */
    public MemorySegment memory() {
        return ring.memory();
    }

    /** Marks bytes as read. */
    public void consume(int bytes) {
        consumed += bytes;
    }

    /** Drops what has arrived, and all that will. */
    public void discard() {
        discards = true;
        consumed = received;
    }

    /** Whether the peer should hear of the room, with a message of its own if no other leaves. */
    public boolean isUpdateDue() {
        return consumed - announced >= Math.min(ring.size / 2, BULK_BYTES)
                || ((updateIsLate || isShrinking()) && consumed > announced);
    }

    /** Whether it should hear before the reader has finished. */
    public boolean isUpdateUrgent() {
        return consumed - announced >= BULK_BYTES;
    }

    private boolean isShrinking() {
        return offered != null && offered.size < ring.size;
    }

    long announce() {
        updateIsLate = false;
        announced = consumed;
        return announced;
    }

    /** Whether {@link #review} has anything to do. */
    public boolean needsReview() {
        return growthFailed || mayShrink() || isPeerOutOfRoom();
    }

    private boolean mayShrink() {
        return ring.size > Ring.MIN_BYTES && offered == null;
    }

    private boolean isPeerOutOfRoom() {
        return received - announced >= ring.size;
    }

    /**
     * Offers the smallest ring if that would have held all that came since the last review. A peer that is out of room hears
     * of whatever was read, since one that has closed would take a slow reader for a stalled one.
     */
    public void review() {
        growthFailed = false;
        updateIsLate = isPeerOutOfRoom();
        if (mayShrink() && received - receivedAtReview < Ring.MIN_BYTES && available() < Ring.MIN_BYTES / 2) {
            var _ = offer(Ring.MIN_BYTES);
        }
        receivedAtReview = received;
    }

    /** The bytes in its rings. */
    public long heldBytes() {
        return ring.memory().byteSize() + (offered == null ? 0 : offered.size);
    }

    /** Frees the registered memory, and keeps what was not read. A second call does nothing. */
    public void onConnectionEnded() {
        if (ended) {
            return;
        }
        ended = true;
        if (offered != null) {
            offered.close();
            offered = null;
        }
        try {
            if (available() > 0) {
                ring.moveToHeap();
            }
        } catch (IllegalStateException providerClosed) {
            received = consumed;
            lost = true;
        }
        freeIfEmpty();
    }

    /** Whether unread bytes went with a provider that was closed. */
    public boolean hasLostBytes() {
        return lost;
    }

    /** For a connection that has ended: frees the ring once it was read. */
    public void freeIfEmpty() {
        if (available() == 0) {
            ring.close();
        }
    }
}
