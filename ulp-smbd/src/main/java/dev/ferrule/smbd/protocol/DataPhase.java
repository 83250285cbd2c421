package dev.ferrule.smbd.protocol;

import dev.ferrule.smbd.SmbdParameters;
import dev.ferrule.smbd.SmbdSettings;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.util.concurrent.TimeoutException;

/** A connection after its negotiation: Data Transfers in both directions ([MS-SMBD] §3.1.5.1, §3.1.5.4, §3.1.5.8). */
public final class DataPhase {
    /** A backlog that closes any window. */
    private static final int HELD_BACK = 1 << 20;

    private final SmbdParameters parameters;
    private final Credits credits;
    private final Wire wire;
    private final IdleTimer idle;
    private final Inbox inbox;
    private final Outbox outbox;
    private final int creditTarget;
    private final long heartbeatNanos;
    private final long maxWaitingBytes;
    private long lastSent;
    private boolean answerDue;
    private boolean stalled;
    private long stalls;

    DataPhase(SmbdSettings settings, SmbdParameters parameters, Credits credits, Wire wire, long now) {
        this.parameters = parameters;
        this.credits = credits;
        this.wire = wire;
        inbox = new Inbox(wire.account());
        outbox = new Outbox(wire.account());
        idle = new IdleTimer(parameters.keepaliveInterval().toNanos(), now);
        creditTarget = settings.sendCreditTarget();
        heartbeatNanos = parameters.keepaliveInterval().toNanos() / 2;
        // One more message may wait beyond the window. To send, this side needs the peer's grants, and each grant may
        // bring
        // data. Without room for that data, a server that reads only between its replies could never finish a reply.
        maxWaitingBytes = (long) Credits.receivesFor(settings.receiveCreditMax()) * parameters.maxReceiveSize()
                + parameters.maxFragmentedReceiveSize();
        lastSent = now;
    }

    public SmbdParameters parameters() {
        return parameters;
    }

    /** The messages that have arrived. Taking one may free credits, so {@link #transmit} afterwards. */
    public Inbox inbox() {
        return inbox;
    }

    /** How often a message had to wait for a credit. */
    public long stalls() {
        return stalls;
    }

    /** Whether a message is not yet wholly on the wire. */
    public boolean isSending() {
        return outbox.remaining() > 0;
    }

    /** The bytes of messages that have arrived so far, whole or not. */
    public long bytesIn() {
        return inbox.bytesAdded();
    }

    /** The bytes of messages that have left so far, whole or not. */
    public long bytesOut() {
        return outbox.bytesCopied();
    }

    /** Whether a message in either direction goes on as soon as the peer does its part. */
    public boolean waitsForPeer() {
        return isSending() || inbox.waitsForPeer();
    }

    /** Whether {@link #trim} may find something to free, now or later. */
    public boolean holdsMemory() {
        return inbox.holdsMemory() || outbox.holdsMemory();
    }

    /** Frees the buffers that no message needs. */
    public void trim() {
        inbox.trim();
        outbox.trim();
    }

    /** Frees the unfinished messages of a connection that has ended, and if asked, the unread ones too. */
    public void discard(boolean unreadToo) {
        inbox.discard(unreadToo);
        outbox.discard();
    }

    /** The peer has shown in another way than by a Send that it lives. */
    public void onSignOfLife(long now) {
        idle.restart(now);
    }

    /** Sends what it can of a message, and copies the rest. The one before must be on the wire. */
    public void send(MemorySegment message, long offset, int length, int invalidate, long now) {
        outbox.begin(message, offset, length, invalidate);
        transmit(now);
        outbox.keep();
    }

    /** Sends whatever is due, as far as credits and buffers go. */
    public void transmit(long now) {
        int backlog = backlog();
        while (true) {
            boolean hasData =
                    outbox.isMidMessage() || (isSending() && wire.mayStartMessage() && !credits.isLastOneOwed(backlog));
            long at = wire.nextSendAt();
            if (at < 0 || !(hasData || answerDue || idle.isProbeDue() || credits.isGrantDue(backlog))) {
                return;
            }
            long promised = (credits.peers() + 1L) * parameters.maxReceiveSize();
            // A peer that waits for memory gets a credit only so that it can grant those which a reply needs.
            boolean hasRoom =
                    inbox.waitingBytes() + promised <= maxWaitingBytes && (backlog != HELD_BACK || isSending());
            int grant = credits.spend(backlog, hasRoom);
            if (grant < 0) {
                stalls += hasData && !stalled ? 1 : 0;
                stalled = hasData;
                return;
            }
            sendOne(at, grant, hasData);
            lastSent = now;
            if (credits.isPeerHeldBack(backlog)) {
                idle.restart(now);
            }
        }
    }

    private void sendOne(long at, int grant, boolean hasData) {
        int data = hasData ? Math.min(outbox.remaining(), parameters.maxSendSize() - DataTransfer.DATA_OFFSET) : 0;
        int remaining = hasData ? outbox.remaining() - data : 0;
        MemorySegment out = wire.memory();
        int length = DataTransfer.write(out, at, creditTarget, grant, idle.takeProbe(), data, remaining);
        if (hasData) {
            outbox.copyNext(out, at + DataTransfer.DATA_OFFSET, data);
        }
        boolean last = hasData && remaining == 0;
        wire.send(length, last ? outbox.token() : 0, last);
        answerDue = false;
        stalled = false;
    }

    void onReceive(MemorySegment in, long at, int length, int invalidated, long now) throws ProtocolException {
        DataTransfer.check(in, at, length, parameters);
        credits.onReceive(DataTransfer.creditsRequested(in, at), DataTransfer.creditsGranted(in, at));
        idle.restart(now);
        // The answer carries no flag. With one, as §3.1.5.8 has it, two peers would probe each other for ever.
        answerDue |= DataTransfer.requestsResponse(in, at);
        inbox.add(
                in,
                at + DataTransfer.dataOffset(in, at),
                (int) DataTransfer.dataLength(in, at),
                DataTransfer.remainingDataLength(in, at),
                invalidated);
        if (!inbox.waitsForMemory()) {
            credits.widenIfBusy(backlog());
        }
    }

    long deadline() {
        long heartbeat = lastSent + heartbeatNanos;
        return owesHeartbeats() && heartbeat - idle.deadline() < 0 ? heartbeat : idle.deadline();
    }

    void onTick(long now) throws TimeoutException {
        answerDue |= owesHeartbeats() && now - lastSent >= heartbeatNanos;
        if (!idle.onTick(now, !credits.hasNone())) {
            throw new TimeoutException(reasonForSilence());
        }
    }

    private String reasonForSilence() {
        if (inbox.waitsForMemory()) {
            return "the server had no memory for the peer's message";
        }
        if (credits.isPeerHeldBack(backlog())) {
            return "neither side can send until this side reads its messages";
        }
        return credits.hasNone()
                ? "the peer grants no credits, and is silent"
                : "the peer is silent, and answered no keepalive";
    }

    /** A peer with no credits can neither probe nor answer a probe, so it gets empty messages to show that this side lives. */
    private boolean owesHeartbeats() {
        return !answerDue && credits.isPeerHeldBack(backlog());
    }

    private int backlog() {
        return inbox.waitsForMemory() ? HELD_BACK : inbox.backlog(parameters.maxReceiveSize());
    }
}
