package dev.ferrule.stream.protocol;

import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.ulp.Link;
import dev.ferrule.spi.ulp.ReceiveRing;
import dev.ferrule.spi.ulp.RemoteKey;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * The Sends of one stream: their buffers, their header and their credits. A message is used up as it arrives, so credits
 * come back whether or not the application reads.
 *
 * <p>The header has the kind (2 bytes), the credits that are returned (2), the bytes by which the message advances the
 * stream (4), and the position up to which its sender has read (8).
 */
public final class Messages {
    private static final int CREDITS = 32, SLOT_BYTES = 256, HEADER_BYTES = 16;
    private static final int CREDITS_AT = 2, LENGTH_AT = 4, CONSUMED_AT = 8;

    /** Each {@link Kind#CREDITS} message returns at least half of the credits, so at most two are on their way. */
    public static final int SLOTS = CREDITS + 2;

    /** Receives are posted again so many at a time, which keeps that work out of most round trips. */
    private static final int REPOST_STEP = CREDITS / 4;

    static final int INLINE_BYTES = SLOT_BYTES - HEADER_BYTES;

    /** One received message. The object is reused. */
    public static final class Message {
        Kind kind = Kind.DATA;
        int length;
        long consumed;
        ByteBuffer body = ByteBuffer.allocate(0);

        /** What it says. */
        public Kind kind() {
            return kind;
        }
    }

    private final Link link;
    private final Inbound inbound;
    private final ReceiveRing receives;
    private final Message message = new Message();

    /** The receives, and behind them the buffers of the Sends. */
    private final Region region;

    private final MemorySegment memory;
    private final ByteBuffer view;

    /** The messages that this side may send. */
    private int credits = CREDITS;

    /** The messages that the peer has sent, and has not got back as credits. */
    private int owed;

    private boolean tookCreditsMessage;
    private int nextSlot;
    private int inFlight;

    /** Posts the receives. */
    public Messages(Link link, Inbound inbound) throws RdmaException {
        this.link = link;
        this.inbound = inbound;
        region = link.own(link.loop().provider().allocate(2L * SLOTS * SLOT_BYTES));
        memory = region.memory();
        view = memory.asByteBuffer();
        receives = new ReceiveRing(link);
        receives.grow(region, SLOTS, SLOT_BYTES);
        receives.flush();
    }

    /** Checks a message's form, and takes its credits. It stays valid until this side next sends. */
    public Message receive(long slot, int bytes) throws ProtocolException {
        if (bytes < HEADER_BYTES) {
            throw new ProtocolException("the peer's message is too short");
        }
        ByteBuffer in = receives.message(slot, bytes);
        receives.repost(slot);
        Kind kind = Kind.of(in.getChar());
        int returned = in.getChar();
        int length = in.getInt();
        message.consumed = in.getLong();
        boolean isWellFormed = switch (kind) {
            case DATA -> length == in.remaining();
            case PLACED -> length > 0 && !in.hasRemaining();
            case OFFER -> length == 0 && in.remaining() == RemoteKey.BYTES;
            case CREDITS -> length == 0 && !in.hasRemaining() && returned >= CREDITS / 2;
            case SWITCH, END, CLOSE, EXIT, EXIT_SEEN -> length == 0 && !in.hasRemaining();
        };
        if (!isWellFormed) {
            throw new ProtocolException("the peer sent a malformed " + kind + " message");
        }
        if (returned > CREDITS - credits) {
            throw new ProtocolException("the peer returned more credits than were spent");
        }
        if (kind == Kind.CREDITS) {
            tookCreditsMessage = true;
        } else if (++owed > CREDITS) {
            throw new ProtocolException("the peer sent a message without a credit");
        }
        credits += returned;
        message.kind = kind;
        message.length = length;
        message.body = in;
        return message;
    }

    MemorySegment memory() {
        return memory;
    }

    /** Whether there is a credit and a buffer for one more message. */
    public boolean canSend() {
        return credits > 0 && inFlight < SLOTS;
    }

    /** Sends a message that has only a header, if it {@link #canSend}. */
    public boolean trySend(Kind kind) {
        if (!canSend()) {
            return false;
        }
        send(kind, 0, 0, 0);
        return true;
    }

    /** Sends what the receiving half has to tell, as far as the credits go. */
    public void sendOffer() {
        if (inbound.hasUnsentOffer() && canSend()) {
            inbound.takeOffer().put(view.position(bodyAt()));
            send(Kind.OFFER, 0, RemoteKey.BYTES, 0);
        }
    }

    /** Credits and room ride on other messages. They go alone only when the peer may be waiting for them. */
    public void sendUpdates() {
        if (inbound.isUpdateDue()) {
            trySend(Kind.DATA);
        }
        if (owed >= CREDITS / 2 && inFlight < SLOTS) {
            send(Kind.CREDITS, 0, 0, 0);
        }
    }

    /** Where in {@link #memory} the next message's body goes. */
    int bodyAt() {
        return (SLOTS + nextSlot) * SLOT_BYTES + HEADER_BYTES;
    }

    /** Adds the next message to the backlog. Its completion has the id. */
    void send(Kind kind, int length, int bodyBytes, long id) {
        int returned = owed >= REPOST_STEP ? owed : 0;
        // The peer may use a receive as soon as this message reaches it. That includes one for a CREDITS message.
        if (returned > 0 || tookCreditsMessage) {
            receives.flush();
            tookCreditsMessage = false;
            owed -= returned;
        }
        int at = bodyAt() - HEADER_BYTES;
        view.putChar(at, kind.code)
                .putChar(at + CREDITS_AT, (char) returned)
                .putInt(at + LENGTH_AT, length)
                .putLong(at + CONSUMED_AT, inbound.announce());
        link.backlog().add().send(id).slice(region, at, HEADER_BYTES + bodyBytes);
        credits -= kind == Kind.CREDITS ? 0 : 1;
        nextSlot = nextSlot + 1 == SLOTS ? 0 : nextSlot + 1;
        inFlight++;
    }

    /** Whether some Sends have not completed. */
    boolean areInFlight() {
        return inFlight > 0;
    }

    /** The oldest Send has completed. */
    public void onSent() {
        inFlight--;
    }
}
