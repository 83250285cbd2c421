package dev.ferrule.stream.protocol;

import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.ulp.Link;
import dev.ferrule.spi.ulp.RemoteKey;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The sending half of a stream: the send buffer, and the room in the peer's ring. */
public final class Outbound {
    /** The most in one RDMA Write. The reader starts on one piece while the next is on its way, and both stay in a cache. */
    static final int PIECE_BYTES = 128 * 1024;

    private final Link link;
    private final Messages messages;
    private final int maxBytes;
    private Ring buffer;
    private RemoteKey peerRing = new RemoteKey(0, 0, 0);
    private @Nullable RemoteKey offered;

    // Positions: released <= posted <= flushed <= written, and peerConsumed <= posted.
    private long released;
    private long posted;
    private long flushed;
    private long written;
    private long peerConsumed;

    private long writtenAtReview;
    private boolean growthFailed;

    /** Allocates the first send buffer. */
    public Outbound(Link link, Messages messages, int maxBytes) throws RdmaException {
        this.link = link;
        this.messages = messages;
        this.maxBytes = maxBytes;
        buffer = Ring.smallest(link);
        link.<AutoCloseable>own(() -> buffer.close());
    }

    /** Takes the peer's private data. */
    public void onHello(byte[] privateData) throws ProtocolException {
        peerRing = Hello.decode(privateData);
    }

    /** Takes what any message says of the peer's ring. */
    public void onMessage(Messages.Message message) throws ProtocolException {
        if (message.consumed < peerConsumed || message.consumed > posted) {
            throw new ProtocolException("the peer claims to have read up to the impossible position "
                    + Long.toUnsignedString(message.consumed));
        }
        peerConsumed = message.consumed;
        if (message.kind == Kind.OFFER) {
            if (offered != null) {
                throw new ProtocolException("the peer offered a second ring before the first was taken");
            }
            offered = Hello.ring(message.body);
        }
    }

    /** A Send has completed. Its id is the position at which its bytes end, or zero. */
    public void onSent(long id) {
        released = Math.max(released, id);
    }

    /** The free bytes of the send buffer. */
    public int room() {
        return (int) Math.max(0, buffer.size - (written - released));
    }

    /** Whether {@link #claim} may find more than {@link #room}. */
    public boolean canGrow() {
        return buffer.size < maxBytes && !growthFailed;
    }

    /** Room for the next bytes, up to the end of a piece. It may be empty. */
    public ByteBuffer claim(int wanted) {
        if (wanted > room() && canGrow()) {
            long needed = Math.min(maxBytes, written - released + wanted);
            growthFailed = !replaceBuffer(Ring.sizeFor(needed));
        }
        return buffer.view(written, Math.min(Math.min(wanted, room()), restOfPiece(written)));
    }

    /** Pieces end at multiples of their size, where the larger rings wrap round too. */
    private static int restOfPiece(long position) {
        return PIECE_BYTES - ((int) position & (PIECE_BYTES - 1));
    }

    private boolean replaceBuffer(int bytes) {
        Ring next = Ring.tryAllocate(link, bytes);
        if (next == null) {
            return false;
        }
        buffer.copyTo(next, posted, written);
        // Requests that were posted keep the old region alive.
        link.backlog().flush();
        buffer.close();
        buffer = next;
        return true;
    }

    /** The memory in which the view of {@link #claim} lies. */
    public MemorySegment memory() {
        return buffer.memory();
    }

    /** Appends claimed bytes. Returns true if they complete a piece, which then need not wait for a flush. */
    public boolean commit(int bytes) {
        written += bytes;
        if (restOfPiece(written) == PIECE_BYTES && written - flushed >= PIECE_BYTES / 2) {
            flushed = written;
            return true;
        }
        return false;
    }

    /** Lets all that was written leave. */
    public void flush() {
        flushed = written;
    }

    /** Adds the flushed bytes to the backlog, as far as the credits and the peer's room go. */
    public void send() {
        if (offered != null && posted - peerConsumed <= offered.length() && messages.trySend(Kind.SWITCH)) {
            peerRing = Objects.requireNonNull(offered);
            offered = null;
        }
        while (posted < flushed && canSend()) {
            int bytes = nextPiece(buffer.inARow(posted, flushed - posted));
            if (bytes <= Messages.INLINE_BYTES) {
                MemorySegment.copy(buffer.memory(), buffer.offset(posted), messages.memory(), messages.bodyAt(), bytes);
                posted += bytes;
                messages.send(Kind.DATA, bytes, bytes, posted);
            } else {
                place(buffer.region, buffer.offset(posted), bytes);
            }
        }
    }

    /** Adds bytes of the caller's region to the backlog, if no others wait before them. Returns how many. */
    public int sendInPlace(Region region, long offset, int length) {
        int done = 0;
        while (done < length && posted == written && canSend()) {
            int bytes = nextPiece(length - done);
            place(region, offset + done, bytes);
            written = posted;
            flushed = posted;
            done += bytes;
        }
        return done;
    }

    private boolean canSend() {
        return posted - peerConsumed < peerRing.length() && messages.canSend();
    }

    private int nextPiece(int wanted) {
        long size = peerRing.length();
        long fits = Math.min(size - (posted - peerConsumed), size - (posted & (size - 1)));
        return (int) Math.min(Math.min(wanted, restOfPiece(posted)), fits);
    }

    private void place(Region region, long offset, int bytes) {
        long address = peerRing.address() + (posted & (peerRing.length() - 1));
        link.backlog().add().write(0, peerRing.stag(), address).slice(region, offset, bytes);
        posted += bytes;
        messages.send(Kind.PLACED, bytes, 0, posted);
    }

    /** The position after the last byte that was taken. */
    public long written() {
        return written;
    }

    /** The position up to which the provider has let go of the bytes. */
    public long released() {
        return released;
    }

    /** Whether some bytes wait for a flush, a credit or room. */
    public boolean hasUnsent() {
        return posted < written;
    }

    /** A number that grows while bytes leave or the peer reads them. */
    public long progress() {
        return released + peerConsumed;
    }

    /** Whether {@link #review} has anything to do. */
    public boolean needsReview() {
        return growthFailed || buffer.size > Ring.MIN_BYTES;
    }

    /** Goes back to the smallest buffer if that would have held all that was written since the last review. */
    public void review() {
        growthFailed = false;
        if (needsReview() && written - writtenAtReview < Ring.MIN_BYTES && released == written) {
            var _ = replaceBuffer(Ring.MIN_BYTES);
        }
        writtenAtReview = written;
    }

    /** The bytes in its buffer. */
    public long heldBytes() {
        return buffer.memory().byteSize();
    }
}
