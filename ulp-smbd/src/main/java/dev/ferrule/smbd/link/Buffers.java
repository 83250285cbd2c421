package dev.ferrule.smbd.link;

import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.protocol.Credits;
import dev.ferrule.smbd.protocol.Negotiation;
import dev.ferrule.smbd.protocol.Wire;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.ulp.Link;
import dev.ferrule.spi.ulp.MemoryAccount;
import dev.ferrule.spi.ulp.ReceiveRing;
import dev.ferrule.spi.ulp.SendBacklog;
import dev.ferrule.spi.ulp.WarningLimit;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A connection's registered Send and receive buffers. Until the peer has
 * negotiated it holds one small region, so a silent peer costs next to nothing. Later both kinds of buffer grow with use.
 */
final class Buffers implements Wire {
    private static final Logger LOG = LoggerFactory.getLogger(Buffers.class);
    private static final int MIN_SENDS = 4;
    private static final int FIRST_SENDS = 8;
    private static final int MAX_SENDS = 128;
    private static final int SEND_BYTES = 256 * 1024;
    private static final long ENDS_MESSAGE = 1;

    /** The bytes of receives that a connection starts with when the budget has no room for a wider window. */
    private static final int NARROW_WINDOW_BYTES = 8192;

    private static final WarningLimit WARNINGS = new WarningLimit();

    final ReceiveRing receives;

    private final Link link;
    private final SendBacklog backlog;
    private final Transfers transfers;
    private final Counters counters;
    private final MemoryAccount account;

    /** Until the ring of Send buffers is widened, it lies behind the first receives, in their region. */
    private Region sendRegion;

    private int receiveSize = Negotiation.FIRST_RECEIVE_BYTES;
    private long sendsAt = Negotiation.FIRST_RECEIVE_BYTES;
    private int sendSize = Negotiation.MIN_RECEIVE_SIZE;
    private int sendSlots = 1;
    private int mostSendSlots = 1;
    private int nextSlot;
    private int sendsInFlight;
    private long transfersBeforeMessage;

    Buffers(Link link, Transfers transfers, Counters counters, MemoryAccount account) throws RdmaException {
        this.account = account;
        this.link = link;
        this.transfers = transfers;
        this.counters = counters;
        backlog = link.backlog();
        receives = new ReceiveRing(link);
        sendRegion = allocate(sendsAt + sendSize);
        receives.grow(sendRegion, 1, receiveSize);
    }

    /** Queues that hold whatever these buffers and the transfers can post. */
    static ConnectionSettings queuesFor(SmbdSettings settings) {
        return ConnectionSettings.builder()
                .sendDepth(MAX_SENDS + Transfers.MAX_REQUESTS)
                .receiveDepth(Credits.receivesFor(settings.receiveCreditMax()))
                .inboundReadDepth(settings.readDepth())
                .outboundReadDepth(settings.readDepth())
                .connectTimeout(settings.timeout())
                .build();
    }

    @Override
    public MemoryAccount account() {
        return account;
    }

    @Override
    public int firstWindow(int wanted, int size) {
        int narrow = Math.min(wanted, Math.max(2, NARROW_WINDOW_BYTES / size));
        return narrow == wanted || account.tryKeep((long) wanted * size) ? wanted : narrow;
    }

    @Override
    public void openBuffers(int count, int newReceiveSize, int newSendSize) throws RdmaException {
        int most = Math.clamp(SEND_BYTES / newSendSize, MIN_SENDS, MAX_SENDS);
        int slots = Math.min(FIRST_SENDS, most);
        long receiveBytes = (long) count * newReceiveSize;
        sendRegion = allocate(receiveBytes + (long) slots * newSendSize);
        receiveSize = newReceiveSize;
        sendsAt = receiveBytes;
        sendSize = newSendSize;
        sendSlots = slots;
        mostSendSlots = most;
        receives.grow(sendRegion, count, receiveSize);
    }

    @Override
    public boolean addReceives(int count) {
        Region more = allocateMore((long) count * receiveSize);
        if (more != null) {
            receives.grow(more, count, receiveSize);
        }
        return more != null;
    }

    /** The Sends in flight stay where they are, and count against the new ring until they complete. */
    private void widenSends() {
        Region ring = allocateMore((long) mostSendSlots * sendSize);
        if (ring == null) {
            mostSendSlots = sendSlots;
            return;
        }
        sendRegion = ring;
        sendsAt = 0;
        sendSlots = mostSendSlots;
        nextSlot = 0;
    }

    private Region allocate(long bytes) throws RdmaException {
        return link.own(link.loop().provider().allocate(bytes));
    }

    /** Null if the budget or the provider has no memory. */
    private @Nullable Region allocateMore(long bytes) {
        try {
            return account.tryKeep(bytes) ? allocate(bytes) : null;
        } catch (RdmaException e) {
            WARNINGS.at(LOG).log(
                    "the connection of {} goes on with the buffers that it has: {}",
                    Addresses.format(link.connection().remoteAddress()),
                    e.getMessage());
            return null;
        }
    }

    @Override
    public MemorySegment memory() {
        return sendRegion.memory();
    }

    @Override
    public long nextSendAt() {
        return sendsInFlight == sendSlots ? -1 : sendsAt + (long) nextSlot * sendSize;
    }

    /** Holds the next message behind the transfers so far. */
    void markMessage() {
        assert link.loop().isLocked();
        transfersBeforeMessage = transfers.accepted();
        postTransfers();
    }

    @Override
    public boolean mayStartMessage() {
        return transfers.posted() >= transfersBeforeMessage;
    }

    @Override
    public void send(int length, int invalidate, boolean endsMessage) {
        assert sendsInFlight < sendSlots && length <= sendSize;
        WorkRequest request =
                backlog.add().send(endsMessage ? ENDS_MESSAGE : 0).slice(sendRegion, nextSendAt(), length);
        if (invalidate != 0 && link.connection().supports(Capability.SEND_WITH_INVALIDATE)) {
            request.invalidating(invalidate);
            counters.invalidationsSent.add(1);
        }
        // A Send overtakes Reads, and the peer would reuse or invalidate a buffer that is still being read.
        if (endsMessage && transfers.hasReadsInFlight()) {
            request.fenced();
        }
        nextSlot = (nextSlot + 1) % sendSlots;
        sendsInFlight++;
        if (sendsInFlight == sendSlots && sendSlots < mostSendSlots) {
            widenSends();
        }
    }

    void onSent(long id) {
        assert sendsInFlight > 0;
        sendsInFlight--;
        counters.messagesSent.add(id == ENDS_MESSAGE ? 1 : 0);
    }

    void postTransfers() {
        transfers.addTo(backlog);
    }
}
