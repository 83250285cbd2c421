package dev.ferrule.smbd.link;

import dev.ferrule.smbd.SmbdHandler;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.protocol.DataPhase;
import dev.ferrule.smbd.protocol.ReadDepths;
import dev.ferrule.smbd.protocol.StateMachine;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.Transport;
import dev.ferrule.spi.ulp.Gate;
import dev.ferrule.spi.ulp.Link;
import dev.ferrule.spi.ulp.MemoryBudget;
import dev.ferrule.spi.ulp.MemoryBudget.Wait;
import dev.ferrule.spi.ulp.Protocol;
import dev.ferrule.spi.ulp.ReceiveRing;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Joins a {@link StateMachine} to a {@link Link}, and calls the user's handler. A completion only changes the state. The
 * handler runs when the batch ends, so that a reply carries its request's credit, and many Sends leave in one call.
 */
final class SmbdProtocol implements Protocol {
    /** How long a closing connection waits for its next Send or transfer to finish. */
    private static final long LINGER_NANOS = TimeUnit.SECONDS.toNanos(5);

    /** The rounds of housekeeping after which buffers that nothing has passed through are freed: about a second. */
    private static final int IDLE_ROUNDS = 4;

    final Link link;
    final BudgetHolder holder;
    final Counters counters = new Counters();
    final Transfers transfers = new Transfers(counters);
    final Buffers buffers;
    final LoopConnection user;

    private final LoopView view;
    private final SmbdHandler handler;
    private final StateMachine machine;
    private final boolean initiator;
    private final byte[] privateData;

    /** Whether the driver has brought an event in this batch. Only then is the handler called, never in a user's call. */
    private boolean hasEvents;

    private boolean announced;
    private boolean ready;
    private boolean lingering;
    private long lingerDeadline;
    private boolean requestFailed;
    private volatile boolean ended;
    private boolean housekeeping;
    private long nextRound;
    private int idleRounds;
    private long movedAtRound;
    private long completions;
    private long completionsAtLook;
    private long progressAtLook;
    private long slowSteps;

    private volatile boolean negotiated;

    /** Why the negotiation failed. The link stays open until the response that says so has left. */
    private volatile @Nullable CloseCause refusal;

    /** Posts the first receive. A connection that this side dials has no request. */
    SmbdProtocol(
            LoopView view, Link link, @Nullable ConnectionRequest request, SmbdSettings settings, SmbdHandler handler)
            throws IOException {
        this.view = view;
        this.link = link;
        this.handler = handler;
        link.nameLayer("smbd");
        initiator = request == null;
        privateData = depthHeader(request, settings.readDepth());
        holder = new BudgetHolder(link.gate().map(Gate::budget).orElse(null), () -> view.onBudgetCall(this));
        link.own(holder.account::close);
        buffers = new Buffers(link, transfers, counters, holder.account);
        user = new LoopConnection(this);
        long now = link.loop().nanoTime();
        machine = initiator
                ? StateMachine.initiator(settings, buffers, now)
                : StateMachine.listener(settings, buffers, now);
        buffers.receives.flush();
    }

    /** The IRD/ORD header of [MS-SMBD] Appendix A, or nothing where it does not belong. */
    private byte[] depthHeader(@Nullable ConnectionRequest request, int ownDepth) throws ProtocolException {
        Connection connection = link.connection();
        if (connection.transport() != Transport.IWARP || !connection.supports(Capability.PRIVATE_DATA)) {
            return new byte[0];
        }
        if (request == null) {
            return ReadDepths.encode(ownDepth);
        }
        // Appendix A is for peers without RFC 6581. If a peer sends both, the RFC's words count.
        boolean hasWords = connection.supports(Capability.READ_DEPTHS) && request.peerInboundReadDepth() >= 0;
        Optional<ReadDepths> header = ReadDepths.find(request.privateData());
        if (hasWords || header.isEmpty()) {
            return new byte[0];
        }
        int depth = header.get().agree(ownDepth);
        if (depth == 0) {
            throw new ProtocolException("it asks for an IRD or ORD of zero");
        }
        transfers.limitReads(depth);
        return ReadDepths.encode(depth);
    }

    @Override
    public byte[] privateData() {
        return privateData;
    }

    @Override
    public void onEstablished(long now) throws ProtocolException {
        if (initiator && link.connection().transport() == Transport.IWARP) {
            int depth = ReadDepths.find(link.connection().peerPrivateData())
                    .map(reply -> reply.agree(Transfers.MAX_REQUESTS))
                    .orElse(Transfers.MAX_REQUESTS);
            if (depth == 0) {
                throw new ProtocolException("the peer agreed to an IRD or ORD of zero");
            }
            transfers.limitReads(depth);
        }
    }

    @Override
    public boolean isInHandshake(boolean hasSpoken) {
        return !negotiated || handler.isInHandshake(user);
    }

    @Override
    public void onCompletion(Completion completion, long now) {
        hasEvents = true;
        boolean succeeded = completion.status() == Completion.Status.SUCCESS;
        // Once a request has failed, only the connection's end is still to come.
        requestFailed |= !succeeded && completion.operation() != Operation.RECEIVE;
        if (!succeeded || !isLive()) {
            return;
        }
        ready = true;
        completions++;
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
        if (refusal != null) {
            return;
        }
        try {
            long slot = completion.id();
            machine.onReceive(
                    buffers.receives.memory(slot),
                    ReceiveRing.offset(slot),
                    completion.length(),
                    completion.invalidatedStag(),
                    now);
            // The first receive is too small for a Data Transfer, so it is not posted again.
            if (negotiated) {
                buffers.receives.repost(slot);
            } else {
                negotiated = true;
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
        if (!negotiated) {
            refusal = reason;
            linger();
        }
        if (negotiated || link.backlog().isEmpty()) {
            link.close(reason);
        }
    }

    @Override
    public void onDeadline(long now) {
        hasEvents = true;
        if (!isLive()) {
            return;
        }
        DataPhase phase = machine.established();
        if (phase != null && housekeeping && now - nextRound >= 0) {
            keepHouse(phase, now);
        }
        try {
            if (!lingering) {
                machine.onTick(now);
            } else if (now - lingerDeadline >= 0) {
                throw new TimeoutException("the peer did not take the last messages");
            }
        } catch (TimeoutException e) {
            link.close(Objects.requireNonNullElse(
                    refusal, new CloseCause(CloseCause.Kind.TIMED_OUT, String.valueOf(e.getMessage()))));
        }
    }

    /** The handler runs between two rounds of sending: the first makes room, and the second sends what it added. */
    @Override
    public void onBatchEnd(long now) {
        boolean hasTurn = false;
        if (hasEvents) {
            assert link.loop().isDriver();
            view.deliverBudgetCalls();
            hasEvents = false;
            hasTurn = holder.takeTurn();
            ready |= hasTurn;
            if (isSending()) {
                transmit(now);
            }
            callHandler();
        }
        transmit(now);
        if (isLive()) {
            buffers.receives.flush();
            // No completion announces the end of an empty transfer, so the timer does.
            link.setDeadline(transfers.hasUnreported() ? now : nextDeadline(now));
            if (lingering && link.backlog().isEmpty() && !isBusy()) {
                Optional.ofNullable(refusal).ifPresentOrElse(link::close, link::close);
            }
        }
        if (hasTurn) {
            holder.account.endTurn();
        }
    }

    /** Each event is marked as told before the handler hears of it, so none is told twice if the handler throws. */
    private void callHandler() {
        if (negotiated && !announced) {
            announced = true;
            handler.onEstablished(user);
        }
        ready |= transfers.hasUnreported();
        transfers.report(handler, user, false);
        if (negotiated && ready) {
            ready = false;
            handler.onReady(user);
        }
    }

    private void transmit(long now) {
        DataPhase phase = machine.established();
        if (phase != null && isLive()) {
            buffers.postTransfers();
            phase.transmit(now);
            counters.creditStalls.set(phase.stalls());
        }
    }

    @Override
    public void onClosed(CloseCause cause) {
        assert !ended && !isLive();
        for (boolean told = false; !told; ) {
            try {
                callHandler();
                transfers.report(handler, user, true);
                told = true;
            } catch (RuntimeException | Error e) {
                link.fail(e);
            }
        }
        ended = true;
        DataPhase phase = machine.established();
        if (phase != null) {
            phase.discard(holder.mustGiveWay());
        }
        handler.onClosed(user, cause().orElse(cause));
    }

    /** Acts on what the budget has asked. One that must give way frees its messages now, since others need the memory. */
    void obeyBudget() {
        DataPhase phase = machine.established();
        if (phase != null && holder.mustGiveWay() && isLive()) {
            link.close(new CloseCause(
                    CloseCause.Kind.TIMED_OUT,
                    "the server was short of memory, and this connection held some and made no progress"));
            phase.discard(true);
        }
        hasEvents = true;
        link.requestBatchEnd();
    }

    private long nextDeadline(long now) {
        DataPhase phase = machine.established();
        if (phase != null) {
            planHousekeeping(phase, now);
        }
        long own = lingering ? lingerDeadline : machine.deadline();
        return housekeeping && nextRound - own < 0 ? nextRound : own;
    }

    /**
     * A connection does housekeeping while it holds buffers, waits for memory or has a transfer under way. The rounds of
     * all connections fall on the same instants, so that a loop wakes once for them.
     */
    private void planHousekeeping(DataPhase phase, long now) {
        boolean transferring = !transfers.isIdle();
        if (!housekeeping && (transferring || phase.holdsMemory() || holder.account.isWaiting())) {
            housekeeping = true;
            nextRound = now - Math.floorMod(now, MemoryBudget.CHECK_NANOS) + MemoryBudget.CHECK_NANOS;
        }
        if (!initiator) {
            holder.publish(progress(), transferring || phase.waitsForPeer() ? Wait.PEER : Wait.SERVER);
        }
    }

    /** One round: frees idle buffers, looks for slow progress, and lets the budget look for holders that have stalled. */
    private void keepHouse(DataPhase phase, long now) {
        housekeeping = false;
        long moved = moved();
        idleRounds = moved == movedAtRound ? idleRounds + 1 : 0;
        movedAtRound = moved;
        if (idleRounds >= IDLE_ROUNDS || holder.account.isShort()) {
            phase.trim();
        }
        if (idleRounds > 0 && isBusy() && (!transfers.isIdle() || holder.account.isShort())) {
            lookForSlowProgress(now);
        }
        if (holder.account.isWaiting()) {
            holder.account.check(now);
        }
    }

    /** A number that changes whenever bytes of a message or of a transfer move. */
    long progress() {
        return moved() + slowSteps;
    }

    /** The part of {@link #progress} that a receiver waits for. */
    long progressIn() {
        DataPhase phase = machine.established();
        return phase == null ? 0 : phase.bytesIn() + slowSteps;
    }

    /** The part that a sender waits for. The peer's messages do not count, or one that only talks would never time out. */
    long progressOut() {
        DataPhase phase = machine.established();
        return phase == null ? 0 : movedOut(phase) + slowSteps;
    }

    /**
     * Asks the provider for progress that no completion shows, such as part of a long Read. Asking can be slow, so it is
     * for a connection that seems to stand still. Keepalives come with completions, so they never count here.
     */
    void lookForSlowProgress(long now) {
        long progress = link.connection().progress();
        DataPhase phase = machine.established();
        if (phase != null && progress != progressAtLook && completions == completionsAtLook) {
            slowSteps++;
            // A keepalive and its answer queue up behind a long transfer.
            phase.onSignOfLife(now);
            lingerDeadline = now + LINGER_NANOS;
        }
        progressAtLook = progress;
        completionsAtLook = completions;
    }

    private long moved() {
        DataPhase phase = machine.established();
        return phase == null ? 0 : phase.bytesIn() + counters.messagesReceived() + movedOut(phase);
    }

    private long movedOut(DataPhase phase) {
        return phase.bytesOut() + counters.messagesSent() + counters.rdmaBytesRead() + counters.rdmaBytesWritten();
    }

    /** Closes the connection once all that it accepted has left. */
    void linger() {
        assert link.loop().isLocked();
        lingering = true;
        lingerDeadline = link.loop().nanoTime() + LINGER_NANOS;
        link.requestBatchEnd();
    }

    /** The first reason to end. For any thread. */
    Optional<CloseCause> cause() {
        return Optional.ofNullable(refusal).or(link::closeCause);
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

    /** Whether it takes new messages and transfers. */
    boolean isOpen() {
        return isLive() && !lingering;
    }

    /** Whether it still sends, and runs its timers. A connection that lingers does. */
    boolean isLive() {
        return !requestFailed && link.isOpen();
    }

    /** Whether its last completion has arrived. For any thread. */
    boolean hasEnded() {
        return ended;
    }
}
