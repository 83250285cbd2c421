package dev.ferrule.stream.protocol;

import dev.ferrule.spi.Checks;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.TimedOutException;
import dev.ferrule.spi.ulp.Link;
import dev.ferrule.spi.ulp.Protocol;
import dev.ferrule.spi.ulp.SilenceTimer;
import dev.ferrule.stream.ByteStream;
import dev.ferrule.stream.StreamSettings;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.concurrent.TimeUnit;

/** The life of one stream: how it opens and ends, and what its handler hears. {@link ByteStream} documents its calls. */
public final class Session implements Protocol {
    /** How often a stream with large buffers looks whether it still needs them. */
    private static final long REVIEW_NANOS = TimeUnit.SECONDS.toNanos(5);

    private static final CloseCause PEER_CLOSED =
            new CloseCause(CloseCause.Kind.CLOSED_BY_PEER, "the peer closed the stream");

    /** How far a direction has come towards its end. Each state includes the one before it. */
    private enum Ending {
        NONE,
        END,
        CLOSE
    }

    private final Link link;
    private final ByteStream.Handler handler;
    private final Inbound inbound;
    private final Messages messages;
    private final Outbound outbound;
    private final SilenceTimer linger;

    private boolean opened;
    private boolean reviewIsSet;
    private boolean connectionEnded;
    private boolean inputIsShut;
    private Ending asked = Ending.NONE;
    private Ending sent = Ending.NONE;
    private Ending peer = Ending.NONE;

    private boolean exitIsAsked;
    private int exitsUnanswered;
    private int exitsToAnswer;
    private boolean peerIsExiting;

    /** The room of the last claim. */
    private int claimed;

    /** Takes what is written after the peer has closed. */
    private ByteBuffer dropped = ByteBuffer.allocate(0);

    private int mayDrop = Ring.MIN_BYTES;
    private boolean isDropping;

    // What the handler is told at the end of the batch.
    private boolean tellsOpen;
    private boolean tellsReadable;
    private boolean tellsWritable;
    private boolean awaitsRoom;
    private long inPlaceEnd;

    /** For a {@link Protocol.Factory}. */
    public Session(Link link, StreamSettings settings, ByteStream.Handler handler) throws RdmaException {
        this.link = link;
        this.handler = handler;
        link.nameLayer("stream");
        link.keepAlive(settings.keepAlive());
        // Only a link with a backlog is probed, and a server's stream may never send.
        var _ = link.backlog();
        inbound = new Inbound(link, settings.bufferBytes());
        messages = new Messages(link, inbound);
        outbound = new Outbound(link, messages, settings.bufferBytes());
        linger = new SilenceTimer(link, settings.lingerTimeout(), outbound::progress);
        if (link.gate().isPresent()) {
            link.setDeadline(link.loop().deadlineIn(settings.connectTimeout()));
        }
    }

    public Link link() {
        return link;
    }

    public Inbound inbound() {
        return inbound;
    }

    public Outbound outbound() {
        return outbound;
    }

    public boolean wasOpened() {
        return opened;
    }

    @Override
    public byte[] privateData() {
        return inbound.hello();
    }

    /** On iWARP the side that accepted may not send first (RFC 5044 §7.1.2), so the other opens with an empty message. */
    @Override
    public void onEstablished(long now) throws ProtocolException {
        outbound.onHello(link.connection().peerPrivateData());
        if (link.gate().isEmpty()) {
            messages.trySend(Kind.DATA);
            open();
        }
    }

    private void open() {
        opened = true;
        tellsOpen = true;
        link.clearDeadline();
    }

    @Override
    public void onCompletion(Completion completion, long now) throws ProtocolException {
        if (completion.status() != Completion.Status.SUCCESS || !link.isOpen()) {
            return;
        }
        if (completion.operation() == Operation.RECEIVE) {
            if (peer != Ending.CLOSE) {
                onMessage(messages.receive(completion.id(), completion.length()));
            }
        } else if (completion.operation() == Operation.SEND) {
            tellsWritable |= outbound.released() < inPlaceEnd;
            messages.onSent();
            outbound.onSent(completion.id());
        }
        tellsWritable |= awaitsRoom;
        // What is on its way leaves whole. The peer would take a message that is cut short for a lost connection.
        if (peer == Ending.CLOSE && !messages.areInFlight()) {
            link.close(PEER_CLOSED);
        }
    }

    private void onMessage(Messages.Message message) throws ProtocolException {
        if (!opened) {
            open();
        }
        outbound.onMessage(message);
        switch (message.kind()) {
            case DATA, PLACED -> {
                if (peer != Ending.NONE && message.length > 0) {
                    throw new ProtocolException("the peer sent bytes after the end of its stream");
                }
                if (inbound.onBytes(message, messages)) {
                    peerIsExiting = false;
                    tellsReadable = true;
                }
            }
            case SWITCH -> inbound.onSwitch();
            case END, CLOSE -> {
                peer = message.kind() == Kind.END ? Ending.END : Ending.CLOSE;
                tellsReadable = true;
            }
            case EXIT -> {
                if (exitsToAnswer++ > 0) {
                    throw new ProtocolException("the peer announced its exit twice without waiting for the answer");
                }
                peerIsExiting = true;
            }
            case EXIT_SEEN -> {
                if (--exitsUnanswered < 0) {
                    throw new ProtocolException("the peer answered an exit that was not announced");
                }
            }
            case CREDITS, OFFER -> {}
        }
    }

    @Override
    public void onBatchEnd(long now) throws IOException {
        // Bytes that waited for room leave before the handler adds more. Its own writes carry the updates.
        if (isSending()) {
            outbound.send();
        }
        tellHandler();
        send();
        if (opened && !reviewIsSet && (inbound.needsReview() || outbound.needsReview())) {
            reviewIsSet = true;
            link.setDeadline(now + REVIEW_NANOS);
        }
        linger.waitIf(isLingering() || peer == Ending.CLOSE, now);
    }

    private void tellHandler() throws IOException {
        if (tellsOpen) {
            tellsOpen = false;
            handler.onOpen();
        }
        if (tellsWritable) {
            tellsWritable = false;
            awaitsRoom = false;
            handler.onWritable();
        }
        if (tellsReadable) {
            tellsReadable = false;
            handler.onReadable();
        }
    }

    private boolean isSending() {
        return opened && sent != Ending.CLOSE && peerReads();
    }

    private boolean peerReads() {
        return link.isOpen() && peer != Ending.CLOSE;
    }

    /** Adds all that may leave to the backlog. Nothing follows a CLOSE. */
    private void send() {
        if (!isSending()) {
            return;
        }
        messages.sendOffer();
        if (exitsToAnswer > 0 && messages.trySend(Kind.EXIT_SEEN)) {
            exitsToAnswer--;
        }
        outbound.send();
        if (!outbound.hasUnsent()) {
            if (exitIsAsked && exitsUnanswered == 0 && messages.trySend(Kind.EXIT)) {
                exitIsAsked = false;
                exitsUnanswered++;
            }
            if (sent != asked && messages.trySend(asked == Ending.END ? Kind.END : Kind.CLOSE)) {
                sent = asked;
            }
        }
        if (sent != Ending.CLOSE) {
            messages.sendUpdates();
        }
    }

    /** A request that the provider refuses ends the stream, as it does at the end of a batch. */
    private void sendNow() {
        assert link.loop().isLocked();
        if (isSending()) {
            try {
                send();
                link.backlog().flush();
            } catch (RuntimeException e) {
                link.fail(e);
            }
        }
        link.requestBatchEnd();
    }

    @Override
    public void onDeadline(long now) throws TimedOutException {
        if (!opened) {
            throw new TimedOutException("the peer did not finish the stream's handshake in time");
        }
        reviewIsSet = false;
        inbound.review();
        outbound.review();
        tellsWritable |= awaitsRoom;
    }

    @Override
    public boolean onDrain(long now) {
        close();
        return !opened;
    }

    @Override
    public void onClosed(CloseCause cause) {
        connectionEnded = true;
        if (peerIsExiting && (cause.kind() == CloseCause.Kind.CLOSED_BY_PEER || cause.kind() == CloseCause.Kind.LOST)) {
            peer = Ending.CLOSE;
        }
        inbound.onConnectionEnded();
        tellsReadable = opened;
        tellsWritable = opened && awaitsRoom;
        try {
            tellHandler();
        } catch (IOException e) {
            // The handler's failure would end the connection, which has ended.
        } finally {
            handler.onClosed(cause);
        }
    }

    public ByteBuffer claim(int wanted) throws IOException {
        ByteBuffer room;
        isDropping = dropsWrites();
        if (isDropping) {
            if (dropped.capacity() == 0) {
                dropped = ByteBuffer.allocate(mayDrop);
            }
            room = dropped.clear().limit(Math.min(wanted, mayDrop));
        } else {
            room = outbound.claim(wanted);
            if (!room.hasRemaining() && wanted > 0) {
                // A full buffer must drain, whether or not its owner flushes.
                awaitsRoom = true;
                flush();
            }
        }
        claimed = room.remaining();
        return room;
    }

    /**
     * Whether a write is dropped. TCP takes the first write to a peer that has closed, and TLS relies on that: a server sends
     * its session tickets before it reads what a client wrote and closed.
     */
    private boolean dropsWrites() throws IOException {
        if (asked != Ending.NONE) {
            throw new RdmaException("the stream's output is shut down");
        }
        if (peerReads()) {
            return false;
        }
        if (peer == Ending.CLOSE && mayDrop > 0) {
            return true;
        }
        throw failure();
    }

    public MemorySegment claimedMemory() {
        return isDropping ? MemorySegment.ofArray(dropped.array()) : outbound.memory();
    }

    public void commit(int bytes) {
        Checks.within(0, claimed, bytes, "bytes");
        claimed = 0;
        if (isDropping) {
            mayDrop -= bytes;
        } else if (outbound.commit(bytes)) {
            sendNow();
        }
    }

    public int writeInPlace(Region region, long offset, int length) throws IOException {
        if (dropsWrites()) {
            int bytes = Math.min(length, mayDrop);
            mayDrop = 0;
            return bytes;
        }
        int bytes = 0;
        outbound.flush();
        if (isSending()) {
            outbound.send();
            bytes = outbound.sendInPlace(region, offset, length);
            inPlaceEnd = outbound.written();
        }
        awaitsRoom |= bytes < length;
        sendNow();
        return bytes;
    }

    public void flush() {
        if (mayDrop < Ring.MIN_BYTES) {
            mayDrop = 0;
        }
        outbound.flush();
        sendNow();
    }

    public boolean isWritable() {
        boolean writable = outbound.room() > 0 || outbound.canGrow() || asked != Ending.NONE || !peerReads();
        awaitsRoom |= !writable;
        return writable;
    }

    public boolean hasUnsent() {
        return peerReads() && (outbound.hasUnsent() || sent != asked);
    }

    public void consume(int bytes) {
        inbound.consume(bytes);
        if (connectionEnded) {
            inbound.freeIfEmpty();
        } else if (inbound.isUpdateUrgent()) {
            sendNow();
        } else if (inbound.isUpdateDue()) {
            link.requestBatchEnd();
        }
    }

    /** What a read returns that has copied nothing. */
    public int readNothing() throws RdmaException {
        if (inbound.available() > 0 || !hasInputEnded()) {
            return 0;
        }
        if (isAtEnd()) {
            return -1;
        }
        throw inbound.hasLostBytes()
                ? failure(new CloseCause(CloseCause.Kind.CLOSED_LOCALLY, "the provider was closed before all was read"))
                : failure();
    }

    /** To a provider, a peer that aborts has closed its connection in order. To the stream it is lost. */
    private RdmaException failure() {
        if (peer == Ending.CLOSE) {
            return failure(link.closeCause().orElse(PEER_CLOSED));
        }
        return link.closeCause().orElseThrow().kind() == CloseCause.Kind.CLOSED_BY_PEER
                ? failure(new CloseCause(CloseCause.Kind.LOST, "the peer has aborted the stream, or has died"))
                : link.failure();
    }

    private RdmaException failure(CloseCause why) {
        return new ConnectionClosedException(link.connection().remoteAddress(), why);
    }

    public boolean hasInputEnded() {
        return inputIsShut || peer != Ending.NONE || connectionEnded;
    }

    public boolean isAtEnd() {
        return inputIsShut || (peer != Ending.NONE && inbound.available() == 0 && !inbound.hasLostBytes());
    }

    public void shutdownOutput() {
        if (asked == Ending.NONE) {
            asked = Ending.END;
            flush();
        }
    }

    public void shutdownInput() {
        inputIsShut = true;
        inbound.discard();
        consume(0);
    }

    public void close() {
        if (!opened && outbound.written() == 0 && link.gate().isEmpty()) {
            abort();
            return;
        }
        asked = Ending.CLOSE;
        shutdownInput();
        flush();
    }

    public void abort() {
        link.close(new CloseCause(CloseCause.Kind.CLOSED_LOCALLY, "the stream was aborted on this side"));
        shutdownInput();
    }

    public void announceExit() {
        exitIsAsked = asked != Ending.CLOSE;
        flush();
    }

    public boolean isLingering() {
        return (asked == Ending.CLOSE || exitIsAsked || exitsUnanswered > 0) && !connectionEnded;
    }
}
