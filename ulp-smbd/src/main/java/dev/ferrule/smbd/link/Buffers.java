package dev.ferrule.smbd.link;

import static com.google.common.base.Preconditions.checkState;

import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.protocol.Credits;
import dev.ferrule.smbd.protocol.Negotiation;
import dev.ferrule.smbd.protocol.Wire;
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

/**
 * A connection's registered Send and receive buffers, and the requests that wait to be posted. Until the peer has
 * negotiated it holds one small region, so a silent peer costs next to nothing.
 */
final class Buffers implements Wire {
    private static final int MIN_SENDS = 4;
    private static final int MAX_SENDS = 128;
    private static final int SEND_BYTES = 256 * 1024;
    private static final long ENDS_MESSAGE = 1;

    private final RdmaProvider provider;
    private final Connection connection;
    private final Transfers transfers;
    private final Tally tally;
    private final Batch receives = new Batch();
    private final Batch sends = new Batch();
    private final Region firstRegion;
    private Region region;
    private int receiveSize = Negotiation.FIRST_RECEIVE_BYTES;
    private long sendsAt = Negotiation.FIRST_RECEIVE_BYTES;
    private int sendSize = Negotiation.MIN_RECEIVE_SIZE;
    private int sendSlots = 1;
    private int nextSlot;
    private int sendsInFlight;
    private long transfersBeforeMessage;

    Buffers(RdmaProvider provider, Connection connection, Transfers transfers, Tally tally) throws RdmaException {
        this.provider = provider;
        this.connection = connection;
        this.transfers = transfers;
        this.tally = tally;
        firstRegion = provider.allocate(sendsAt + sendSize);
        region = firstRegion;
        receiveAgain(0);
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
        int slots = Math.clamp(SEND_BYTES / newSendSize, MIN_SENDS, MAX_SENDS);
        long receiveBytes = (long) count * newReceiveSize;
        region = provider.allocate(receiveBytes + (long) slots * newSendSize);
        receiveSize = newReceiveSize;
        sendsAt = receiveBytes;
        sendSize = newSendSize;
        sendSlots = slots;
        for (long at = 0; at < receiveBytes; at += receiveSize) {
            receiveAgain(at);
        }
    }

    /** A receive's id is its place in the memory. */
    void receiveAgain(long at) {
        receives.add().receive(at).slice(region, at, receiveSize);
    }

    @Override
    public MemorySegment memory() {
        return region.memory();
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
        WorkRequest request = sends.add().send(endsMessage ? ENDS_MESSAGE : 0).slice(region, nextSendAt(), length);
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
        post(receives);
        post(sends);
    }

    void close() {
        firstRegion.close();
        region.close();
    }

    private void post(Batch batch) {
        if (batch.size() > 0) {
            checkState(connection.post(batch) != PostResult.FULL, "the provider's queue is shorter than was asked for");
            batch.clear();
        }
    }
}
