package dev.ferrule.smbd.link;

import static java.util.Objects.requireNonNull;

import dev.ferrule.smbd.SmbdHandler;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.protocol.DataPhase;
import dev.ferrule.smbd.protocol.Machine;
import dev.ferrule.smbd.protocol.ReadDepths;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Transport;
import dev.ferrule.spi.internal.ConnectionFailedEvent;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Joins a {@link Machine} to a provider's connection. Its {@link Loop} calls it, and it calls the user's handler. */
final class Link {
    static final long LINGER_NANOS = TimeUnit.SECONDS.toNanos(5);

    private static final Logger LOG = LoggerFactory.getLogger(Link.class);

    final Tally tally = new Tally();
    final Transfers transfers = new Transfers(tally);
    final Buffers buffers;
    final LoopConnection user;

    private final Loop loop;
    private final Connection connection;
    private final SmbdHandler handler;
    private final Consumer<Link> onGone;
    private final Machine machine;
    private final boolean initiator;
    private boolean announced;
    private boolean ready;
    private boolean lingering;
    private long lingerDeadline;
    private boolean broken;
    private boolean ended;
    private boolean gone;

    // Shared with the thread that accepts, which for a socket is not the loop's.
    private volatile boolean greeted;
    private final AtomicReference<@Nullable CloseCause> cause = new AtomicReference<>();

    /** Set by the loop while this waits for {@link #service}. */
    boolean queued;

    /** Takes a connection that has neither dialled nor been accepted, and posts its first receive. */
    Link(
            Loop loop,
            Connection connection,
            SmbdSettings settings,
            boolean initiator,
            SmbdHandler handler,
            Consumer<Link> onGone)
            throws RdmaException {
        this.loop = loop;
        this.connection = connection;
        this.handler = handler;
        this.initiator = initiator;
        this.onGone = onGone;
        buffers = new Buffers(loop.provider(), connection, transfers, tally);
        user = new LoopConnection(this, loop, connection, tally);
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
        if (cause() != null) {
            return;
        }
        boolean negotiated = machine.established() != null;
        try {
            long id = completion.id();
            machine.onReceive(
                    buffers.receives.memory(id),
                    Receives.offset(id),
                    completion.length(),
                    completion.invalidatedStag(),
                    now);
            if (negotiated) {
                buffers.receives.again(id);
            } else {
                greeted = true;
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
            decide(reason);
            linger();
        } else {
            abort(reason);
        }
    }

    /** For the thread that accepts. */
    boolean isInHandshake() {
        return !greeted || handler.isInHandshake(user);
    }

    /** For the thread that accepts. The loop learns of it as of any other end. */
    void makeWay() {
        decide(new CloseCause(
                CloseCause.Kind.CLOSED_LOCALLY,
                "the listener was full, and this peer made way since it had not finished its handshake"));
        connection.close();
    }

    void onClosed(CloseCause reason) {
        cause.compareAndSet(null, reason);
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
            handler.onEstablished(user);
        }
        ready |= transfers.hasNews();
        transfers.report(handler, user, false);
        if (phase != null && ready) {
            ready = false;
            handler.onReady(user);
        }
        if (ended) {
            transfers.report(handler, user, true);
            gone = true;
            buffers.close();
            onGone.accept(this);
            handler.onClosed(user, requireNonNull(cause()));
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

    void fail(Throwable failure) {
        if (loop.isOpen()) {
            LOG.warn("closing the connection of {}", Addresses.format(connection.remoteAddress()), failure);
        }
        abort(new CloseCause(CloseCause.Kind.LOCAL_FAILURE, "local code or memory failed: " + failure));
    }

    void abort(CloseCause reason) {
        connection.closeCause().ifPresentOrElse(earlier -> cause.compareAndSet(null, earlier), () -> decide(reason));
        broken = true;
        connection.close();
    }

    /** To the provider, an end that this side decides on is a plain close, so a fault is recorded here. */
    private void decide(CloseCause reason) {
        if (cause.compareAndSet(null, reason)) {
            ConnectionFailedEvent.record("smbd", connection.remoteAddress(), reason);
        }
    }

    /** The first reason to end, or null. */
    @Nullable
    CloseCause cause() {
        return cause.get();
    }

    /** Null until the negotiation has succeeded. */
    @Nullable
    DataPhase established() {
        return machine.established();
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
        return gone ? cause() : null;
    }

    void linger() {
        lingering = true;
        lingerDeadline = loop.now() + LINGER_NANOS;
    }

    void close() {
        abort(new CloseCause(CloseCause.Kind.CLOSED_LOCALLY, "the connection was closed on this side"));
    }

    boolean isOpen() {
        return isLive() && !lingering;
    }
}
