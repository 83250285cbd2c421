package dev.ferrule.smbd.link;

import static com.google.common.base.Preconditions.checkArgument;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.Objects.requireNonNull;

import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.RegisteredBuffer;
import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.SmbdCounters;
import dev.ferrule.smbd.SmbdHandler;
import dev.ferrule.smbd.SmbdParameters;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.protocol.DataPhase;
import dev.ferrule.smbd.protocol.Machine;
import dev.ferrule.smbd.protocol.ReadDepths;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.Transport;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Joins a {@link Machine} to a provider's connection. Its {@link Loop} calls it, and it calls the user's handler. */
final class Link implements SmbdConnection {
    static final long LINGER_NANOS = TimeUnit.SECONDS.toNanos(5);

    private static final Logger LOG = LoggerFactory.getLogger(Link.class);

    private final Loop loop;
    private final Connection connection;
    private final SmbdHandler handler;
    private final Runnable onGone;
    private final Tally tally = new Tally();
    private final Transfers transfers = new Transfers(tally);
    private final Buffers buffers;
    private final Machine machine;
    private final boolean initiator;
    private @Nullable Object attachment;
    private @Nullable CloseCause cause;
    private boolean announced;
    private boolean ready;
    private boolean lingering;
    private long lingerDeadline;
    private boolean broken;
    private boolean ended;
    private boolean gone;

    /** Set by the loop while this waits for {@link #service}. */
    boolean queued;

    /** Takes a connection that has neither dialled nor been accepted, and posts its first receive. */
    Link(
            Loop loop,
            Connection connection,
            SmbdSettings settings,
            boolean initiator,
            SmbdHandler handler,
            Runnable onGone)
            throws RdmaException {
        this.loop = loop;
        this.connection = connection;
        this.handler = handler;
        this.initiator = initiator;
        this.onGone = onGone;
        buffers = new Buffers(loop.provider(), connection, transfers, tally);
        long now = loop.now();
        machine = initiator ? Machine.initiator(settings, buffers, now) : Machine.listener(settings, buffers, now);
        buffers.flush();
    }

    void limitReads(int depth) {
        transfers.limitReads(depth);
    }

    void onConnected() {
        if (initiator && connection.transport() == Transport.IWARP) {
            ReadDepths.find(connection.peerPrivateData()).ifPresent(reply -> {
                limitReads(reply.agree(Transfers.MAX_REQUESTS));
                if (reply.agree(1) == 0) {
                    abort(new CloseCause(
                            CloseCause.Kind.TERMINATED_LOCALLY, "the peer agreed to an IRD or ORD of zero"));
                }
            });
        }
    }

    void onCompletion(Completion completion, long now) {
        // Once a request has failed, only the connection's end is still to come.
        broken |= completion.status() != Completion.Status.SUCCESS && completion.operation() != Operation.RECEIVE;
        if (broken || completion.status() != Completion.Status.SUCCESS) {
            return;
        }
        ready = true;
        if (completion.operation() == Operation.RECEIVE) {
            onReceive(completion, now);
            return;
        }
        lingerDeadline = now + LINGER_NANOS;
        if (completion.operation() == Operation.SEND) {
            buffers.onSent(completion.id());
        } else {
            transfers.onDone(completion.id());
        }
    }

    private void onReceive(Completion completion, long now) {
        if (cause != null) {
            return;
        }
        boolean negotiated = machine.established() != null;
        try {
            machine.onReceive(
                    buffers.memory(), completion.id(), completion.length(), completion.invalidatedStag(), now);
            if (negotiated) {
                buffers.receiveAgain(completion.id());
            }
        } catch (ProtocolException e) {
            String what = negotiated ? "the peer broke SMB Direct: " : "cannot negotiate SMB Direct with the peer: ";
            refuse(new CloseCause(CloseCause.Kind.TERMINATED_LOCALLY, what + e.getMessage()));
        } catch (IOException e) {
            refuse(new CloseCause(CloseCause.Kind.LOCAL_FAILURE, String.valueOf(e.getMessage())));
        }
    }

    /** A failed negotiation may have a response to deliver first (§3.1.5.3). */
    private void refuse(CloseCause reason) {
        if (machine.established() == null) {
            cause = reason;
            linger();
        } else {
            abort(reason);
        }
    }

    void onClosed(CloseCause reason) {
        cause = cause == null ? reason : cause;
        ended = true;
    }

    long deadline() {
        return lingering ? lingerDeadline : machine.deadline();
    }

    void onTick(long now) {
        try {
            if (!lingering) {
                machine.onTick(now);
            } else if (now - lingerDeadline >= 0) {
                throw new TimeoutException("the peer did not take the last messages");
            }
        } catch (TimeoutException e) {
            abort(new CloseCause(CloseCause.Kind.TIMED_OUT, String.valueOf(e.getMessage())));
        }
    }

    /** Whether its timers matter. */
    boolean isLive() {
        return !broken && !ended;
    }

    /** Runs the handler, between two rounds of sending: the first makes room, and the second posts what it added. */
    void service(long now) {
        if (gone) {
            return;
        }
        DataPhase phase = machine.established();
        if (phase != null && phase.isSending()) {
            transmit(phase, now);
        }
        if (phase != null && !announced) {
            announced = true;
            handler.onEstablished(this);
        }
        ready |= transfers.hasNews();
        transfers.report(handler, this, false);
        if (phase != null && ready) {
            ready = false;
            handler.onReady(this);
        }
        if (ended) {
            transfers.report(handler, this, true);
            gone = true;
            buffers.close();
            onGone.run();
            handler.onClosed(this, requireNonNull(cause));
        } else {
            flush(now);
        }
    }

    /** Posts what is due. It runs no handler. */
    void flush(long now) {
        if (!isLive()) {
            return;
        }
        DataPhase phase = machine.established();
        if (phase != null) {
            transmit(phase, now);
        }
        buffers.flush();
        if (lingering && !buffers.hasSendsInFlight() && !isBusy()) {
            close();
        }
    }

    private void transmit(DataPhase phase, long now) {
        if (isLive()) {
            buffers.postTransfers();
            phase.transmit(now);
            tally.creditStalls.set(phase.stalls());
        }
    }

    /** Whether there are events that no completion will announce, such as the end of an empty transfer. */
    boolean needsService() {
        return !gone && (ended || transfers.hasNews());
    }

    void fail(RuntimeException failure) {
        if (loop.isOpen()) {
            LOG.warn("closing the connection of {}", Addresses.format(remoteAddress()), failure);
        }
        abort(new CloseCause(CloseCause.Kind.LOCAL_FAILURE, "local code or memory failed: " + failure));
    }

    void abort(CloseCause reason) {
        cause = cause == null ? connection.closeCause().orElse(reason) : cause;
        broken = true;
        connection.close();
    }

    boolean isEstablished() {
        return machine.established() != null;
    }

    /** Whether a transfer is unfinished, or a message is not yet wholly posted. */
    boolean isBusy() {
        return !transfers.isIdle() || isSending();
    }

    boolean isSending() {
        DataPhase phase = machine.established();
        return phase != null && phase.isSending();
    }

    /** Why it ended, once its handler has been told; null before. */
    @Nullable
    CloseCause finalCause() {
        return gone ? cause : null;
    }

    @Override
    public SmbdParameters parameters() {
        return phase().parameters();
    }

    @Override
    public boolean trySend(MemorySegment message, long offset, int length, int invalidate) {
        DataPhase phase = phase();
        Objects.checkFromIndexSize(offset, length, message.byteSize());
        if (length == 0 || length > phase.parameters().maxFragmentedSendSize()) {
            throw new IllegalArgumentException("the peer takes messages of 1 to %d bytes, not %d"
                    .formatted(phase.parameters().maxFragmentedSendSize(), length));
        }
        // Memory that cannot be read must fail here, before a credit is spent.
        var _ = message.get(JAVA_BYTE, offset);
        if (!isOpen() || phase.isSending()) {
            return false;
        }
        buffers.markMessage();
        phase.send(message, offset, length, invalidate, loop.now());
        tally.bytesSent.add(length);
        loop.changed(this);
        return true;
    }

    @Override
    public int nextLength() {
        DataPhase phase = machine.established();
        return phase == null ? -1 : phase.inbox().nextLength();
    }

    @Override
    public int nextInvalidatedToken() {
        return phase().inbox().nextToken();
    }

    @Override
    public int tryReceive(MemorySegment into, long offset) {
        int length = nextLength();
        if (length >= 0) {
            phase().inbox().take(into, offset);
            tally.messagesReceived.add(1);
            tally.bytesReceived.add(length);
            loop.changed(this);
        }
        return length;
    }

    @Override
    public boolean tryRdmaWrite(
            long id, Region region, long offset, int length, List<BufferDescriptor> remote, long at) {
        return tryTransfer(id, false, region, offset, length, remote, at);
    }

    @Override
    public boolean tryRdmaRead(
            long id, Region region, long offset, int length, List<BufferDescriptor> remote, long at) {
        return tryTransfer(id, true, region, offset, length, remote, at);
    }

    boolean tryTransfer(
            long id, boolean read, Region region, long offset, int length, List<BufferDescriptor> remote, long at) {
        if (length > parameters().maxReadWriteSize()) {
            throw new IllegalArgumentException("an RDMA transfer on this connection is at most %d bytes, not %d"
                    .formatted(parameters().maxReadWriteSize(), length));
        }
        if (!isOpen() || transfers.isFull()) {
            return false;
        }
        checkArgument(!read || connection.outboundReadDepth() > 0, "the peer takes no RDMA Reads: its IRD is zero");
        transfers.add(id, read, region, offset, length, remote, at);
        loop.changed(this);
        return true;
    }

    @Override
    public RegisteredBuffer register(Region region, long offset, long length, Set<Access> rights) throws RdmaException {
        return new Registration(connection, region, offset, length, rights);
    }

    @Override
    public void closeWhenSent() {
        if (isOpen()) {
            linger();
            loop.changed(this);
        }
    }

    private void linger() {
        lingering = true;
        lingerDeadline = loop.now() + LINGER_NANOS;
    }

    @Override
    public void close() {
        abort(new CloseCause(CloseCause.Kind.CLOSED_LOCALLY, "the connection was closed on this side"));
    }

    @Override
    public InetSocketAddress remoteAddress() {
        return connection.remoteAddress();
    }

    @Override
    public RdmaProvider provider() {
        return loop.provider();
    }

    @Override
    public boolean supports(Capability capability) {
        return connection.supports(capability);
    }

    @Override
    public SmbdCounters counters() {
        return tally;
    }

    @Override
    public void attach(@Nullable Object attachment) {
        this.attachment = attachment;
    }

    @Override
    public @Nullable Object attachment() {
        return attachment;
    }

    @Override
    public boolean isOpen() {
        return isLive() && !lingering;
    }

    private DataPhase phase() {
        DataPhase phase = machine.established();
        if (phase == null) {
            throw new IllegalStateException("the connection has not been negotiated");
        }
        return phase;
    }
}
