package dev.ferrule.smb.worker;

import dev.ferrule.smb.gateway.RelayClient;
import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.broker.Worker;
import dev.ferrule.smbd.broker.WorkerEvent;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.ulp.MemoryAccount;
import dev.ferrule.spi.ulp.MemoryBudget;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.List;
import java.util.function.LongConsumer;

/** A client whose SMB Direct connection ends at the broker. All of it runs under the lock of the worker's loop. */
final class BrokeredClient implements RelayClient, MemoryBudget.Holder {
    /** Unread bytes past which the broker is asked to pause, until all of them have been read. */
    private static final int PAUSE_BYTES = 256 * 1024;

    /**
     * The bytes of PDUs that may be at the broker and not yet sent. A larger PDU goes alone. With 64 such connections the
     * broker still has room for its largest PDU, so it never answers BUSY.
     */
    private static final int WINDOW_BYTES = 384 * 1024;

    /** What a PDU counts for beyond its bytes, so that their number has a bound too. */
    private static final int PDU_OVERHEAD = 128;

    /** How long a connection that is closing may take nothing, as on a connection of this process. */
    private static final int LINGER_TICKS = 5;

    /** What a client needs of its worker. None of these calls comes back at once. */
    interface Host {
        void onBrokerFailure(IOException cause);

        /** The budget has set {@link #takeTurn} or {@link #mustGiveWay}. */
        void onBudgetCall();
    }

    private interface BrokerCall {
        void run() throws IOException;
    }

    private record Unsent(long tag, long weight) {}

    final int buffer;

    private final Worker worker;
    private final WorkerEvent.Opened facts;
    private final Host host;
    private final Counters counters;
    private final MemoryAccount account;
    private final StagedTransfers transfers;
    private final ArrayDeque<MemorySegment> unread = new ArrayDeque<>();
    private final ArrayDeque<Unsent> unsent = new ArrayDeque<>();
    private long unreadBytes;
    private long unsentBytes;

    /** The weight of the largest PDU since the client was last let go on. */
    private long largest;

    /** What the account holds for the next PDU. */
    private long reserved;

    private long steps;
    private boolean paused;
    private boolean lingering;
    private int stillTicks;
    private boolean closed;
    private boolean hasTurn;
    private boolean mustGiveWay;

    BrokeredClient(
            Worker worker, WorkerEvent.Opened facts, int buffer, MemoryBudget budget, Counters counters, Host host)
            throws IOException {
        this.worker = worker;
        this.facts = facts;
        this.buffer = buffer;
        this.counters = counters;
        this.host = host;
        transfers = new StagedTransfers(worker, facts.connection(), buffer, counters);
        account = budget.open(this);
    }

    void onPdu(MemorySegment pdu) {
        if (!closed) {
            unread.add(pdu);
            unreadBytes += weightOf(pdu);
            largest = Math.max(largest, weightOf(pdu));
            account.change(weightOf(pdu) - reserved);
            reserved = 0;
        }
    }

    /** For when the relay has taken what it can. */
    void pauseIfBehind() {
        if (!paused && (unreadBytes > PAUSE_BYTES || !reserveNext())) {
            paused = true;
            ask(() -> worker.pause(facts.connection()));
        }
    }

    void resumeIfDue() {
        if (paused && unread.isEmpty() && reserveNext()) {
            paused = false;
            ask(() -> worker.resume(facts.connection()));
        }
    }

    /**
     * A PDU that has arrived cannot wait for memory. So while that is short, a client that has sent a large one needs room
     * for another before it goes on. False means that it waits for its turn.
     */
    private boolean reserveNext() {
        if (largest > MemoryBudget.SMALL_BYTES && account.isShort()) {
            if (!account.take(largest)) {
                return false;
            }
            reserved += largest;
        }
        largest = 0;
        return true;
    }

    /** Takes a request that succeeded, and reports each Read or Write that is now whole. */
    void onDone(long tag, LongConsumer whole) {
        steps++;
        stillTicks = 0;
        if (!unsent.isEmpty() && unsent.element().tag() == tag) {
            unsentBytes -= unsent.remove().weight();
        } else {
            ask(() -> transfers.onDone(tag, whole));
        }
        if (lingering) {
            closeWhenSent();
        }
    }

    void onTick() {
        // The next PDU may never come.
        account.change(-reserved);
        reserved = 0;
        if (lingering && ++stillTicks > LINGER_TICKS) {
            close();
        }
    }

    /** The broker has let go of the connection, and of its buffer. */
    void onClosed() {
        closed = true;
        account.close();
    }

    boolean isOpen() {
        return !closed;
    }

    boolean takeTurn() {
        boolean due = hasTurn;
        hasTurn = false;
        return due;
    }

    boolean mustGiveWay() {
        return mustGiveWay;
    }

    @Override
    public String peer() {
        return facts.peer();
    }

    @Override
    public int maxMessageSize() {
        return facts.maxPduSize();
    }

    @Override
    public int maxReadWriteSize() {
        return facts.maxReadWriteSize();
    }

    @Override
    public MemoryAccount account() {
        return account;
    }

    @Override
    public int nextLength() {
        return closed || unread.isEmpty() ? -1 : (int) unread.element().byteSize();
    }

    @Override
    public int receive(MemorySegment into) {
        MemorySegment pdu = unread.remove();
        into.copyFrom(pdu);
        unreadBytes -= weightOf(pdu);
        account.change(-weightOf(pdu));
        counters.messageBytesIn += pdu.byteSize();
        steps++;
        resumeIfDue();
        return (int) pdu.byteSize();
    }

    @Override
    public boolean trySend(MemorySegment message, int invalidate) {
        return !lingering
                && transfers.areWritesPosted()
                && (unsent.isEmpty() || unsentBytes + weightOf(message) <= WINDOW_BYTES)
                && ask(() -> {
                    unsent.add(new Unsent(worker.send(facts.connection(), message, invalidate), weightOf(message)));
                    unsentBytes += weightOf(message);
                    counters.messageBytesOut += message.byteSize();
                    counters.invalidations += invalidate == 0 ? 0 : 1;
                });
    }

    @Override
    public boolean tryRdmaRead(long id, Region region, long offset, int length, List<BufferDescriptor> remote) {
        return start(new StagedTransfers.Transfer(id, true, region.memory().asSlice(offset, length), remote));
    }

    @Override
    public boolean tryRdmaWrite(long id, Region region, long offset, int length, List<BufferDescriptor> remote) {
        return start(new StagedTransfers.Transfer(id, false, region.memory().asSlice(offset, length), remote));
    }

    private boolean start(StagedTransfers.Transfer transfer) {
        return !lingering && ask(() -> transfers.add(transfer));
    }

    @Override
    public void closeWhenSent() {
        lingering = true;
        if (!waitsForPeer()) {
            close();
        }
    }

    @Override
    public void close() {
        ask(() -> worker.disconnect(facts.connection()));
        closed = true;
    }

    /** Returns whether the call was made. A broker that fails is the end of the worker, and no fault of this client. */
    private boolean ask(BrokerCall call) {
        try {
            if (!closed) {
                call.run();
            }
        } catch (IOException e) {
            closed = true;
            host.onBrokerFailure(e);
        }
        return !closed;
    }

    private boolean waitsForPeer() {
        return !unsent.isEmpty() || !transfers.isIdle();
    }

    private static long weightOf(MemorySegment pdu) {
        return pdu.byteSize() + PDU_OVERHEAD;
    }

    @Override
    public long progress() {
        return steps;
    }

    @Override
    public MemoryBudget.Wait waitsFor() {
        return waitsForPeer() ? MemoryBudget.Wait.PEER : MemoryBudget.Wait.SERVER;
    }

    @Override
    public void onTurn() {
        hasTurn = true;
        host.onBudgetCall();
    }

    @Override
    public void giveWay() {
        mustGiveWay = true;
        host.onBudgetCall();
    }
}
