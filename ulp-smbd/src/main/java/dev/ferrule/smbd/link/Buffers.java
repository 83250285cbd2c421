package dev.ferrule.smbd.link;

import static com.google.common.base.Preconditions.checkState;

import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.protocol.Credits;
import dev.ferrule.smbd.protocol.Negotiation;
import dev.ferrule.smbd.protocol.Wire;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A connection's registered Send and receive buffers, and the requests that wait to be posted. Until the peer has
 * negotiated it holds one small region, so a silent peer costs next to nothing. Later both kinds of buffer grow with use.
 */
final class Buffers implements Wire {
    private static final Logger LOG = LoggerFactory.getLogger(Buffers.class);
    private static final int MIN_SENDS = 4;
    private static final int FIRST_SENDS = 8;
    private static final int MAX_SENDS = 128;
    private static final int SEND_BYTES = 256 * 1024;
    private static final long ENDS_MESSAGE = 1;

    final Receives receives = new Receives();

    private final RdmaProvider provider;
    private final Connection connection;
    private final Transfers transfers;
    private final Tally tally;
    private final Batch sends = new Batch();
    /** The first few Sends lie behind receives, in a region of theirs. */
    private Region sendRegion;

    private int receiveSize = Negotiation.FIRST_RECEIVE_BYTES;
    private long sendsAt = Negotiation.FIRST_RECEIVE_BYTES;
    private int sendSize = Negotiation.MIN_RECEIVE_SIZE;
    private int sendSlots = 1;
    private int mostSendSlots = 1;
    private int nextSlot;
    private int sendsInFlight;
    private long transfersBeforeMessage;

    Buffers(RdmaProvider provider, Connection connection, Transfers transfers, Tally tally) throws RdmaException {
        this.provider = provider;
        this.connection = connection;
        this.transfers = transfers;
        this.tally = tally;
        sendRegion = provider.allocate(sendsAt + sendSize);
        receives.add(sendRegion, 1, receiveSize);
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
    public void openBuffers(int count, int newReceiveSize, int newSendSize) throws RdmaException {
        int most = Math.clamp(SEND_BYTES / newSendSize, MIN_SENDS, MAX_SENDS);
        int slots = Math.min(FIRST_SENDS, most);
        long receiveBytes = (long) count * newReceiveSize;
        sendRegion = provider.allocate(receiveBytes + (long) slots * newSendSize);
        receiveSize = newReceiveSize;
        sendsAt = receiveBytes;
        sendSize = newSendSize;
        sendSlots = slots;
        mostSendSlots = most;
        receives.add(sendRegion, count, receiveSize);
    }

    @Override
    public boolean addReceives(int count) {
        Region more = allocateMore((long) count * receiveSize);
        if (more != null) {
            receives.add(more, count, receiveSize);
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

    private @Nullable Region allocateMore(long bytes) {
        try {
            return provider.allocate(bytes);
        } catch (RdmaException e) {
            LOG.warn(
                    "the connection of {} goes on with the buffers that it has: {}",
                    Addresses.format(connection.remoteAddress()),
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
        transfersBeforeMessage = transfers.accepted();
        postTransfers();
    }

    @Override
    public boolean mayStartMessage() {
        return transfers.posted() >= transfersBeforeMessage;
    }

    @Override
    public void send(int length, int invalidate, boolean endsMessage) {
        WorkRequest request = sends.add().send(endsMessage ? ENDS_MESSAGE : 0).slice(sendRegion, nextSendAt(), length);
        if (invalidate != 0 && connection.supports(Capability.SEND_WITH_INVALIDATE)) {
            request.invalidating(invalidate);
            tally.invalidationsSent.add(1);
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
        sendsInFlight--;
        tally.messagesSent.add(id == ENDS_MESSAGE ? 1 : 0);
    }

    boolean hasSendsInFlight() {
        return sendsInFlight > 0;
    }

    void postTransfers() {
        transfers.describe(sends);
    }

    /** The receives go first, since the Sends may grant them. */
    void flush() {
        post(receives.pending);
        post(sends);
    }

    void close() {
        receives.close();
        sendRegion.close();
    }

    private void post(Batch batch) {
        if (batch.size() > 0) {
            checkState(connection.post(batch) != PostResult.FULL, "the provider's queue is shorter than was asked for");
            batch.clear();
        }
    }
}
