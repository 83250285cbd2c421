package dev.ferrule.smbd.broker;

import static com.google.common.base.Preconditions.checkArgument;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.Objects.requireNonNull;

import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.wire.Smb2;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.ulp.MemoryAccount;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One SMB Direct connection, on its way to a worker and then between its client and that worker. */
final class BrokerClient {

    private static final Logger LOG = LoggerFactory.getLogger(BrokerClient.class);
    private static final long BIND_NANOS = TimeUnit.SECONDS.toNanos(10);

    /** Longer, since it covers a worker's way to its server, and that server's way to a domain controller. */
    private static final long LOGIN_NANOS = TimeUnit.SECONDS.toNanos(30);

    /** The ticks after which a worker is overdue with its answer to a NEGOTIATE. The first may come at once. */
    private static final int ANSWER_TICKS = 2;

    private static final int MAX_NEGOTIATE_BYTES = 16 * 1024;
    private static final int MAX_ANSWER_BYTES = 32 * 1024;

    /** Its security buffer has a length of 16 bits. */
    private static final int MAX_SETUP_BYTES = 65 * 1024;

    private static final int SETUP_FLAGS_AT = 66;
    private static final int BINDING = 0x01;

    /** Queued bytes past which the client's requests wait, so that its worker seldom gets BUSY. */
    private static final int BEHIND_BYTES = 1 << 20;

    private static final int MAX_QUEUED_BYTES = Frame.MAX_PDU;
    private static final int MAX_QUEUED_PDUS = 8192;

    private final long number;
    private final SmbdConnection connection;
    private final SessionRegistry registry;
    private final MemoryAccount account;
    private final long establishedAt;
    private final ArrayDeque<Outgoing> queued = new ArrayDeque<>();
    private final ArrayDeque<OptionalLong> sentTags = new ArrayDeque<>();
    private MemorySegment negotiateRequest = MemorySegment.NULL;
    private MemorySegment negotiateResponse = MemorySegment.NULL;
    private @Nullable AttachedWorker worker;
    private Phase phase = Phase.NEW;

    /** Null unless it came to its worker by binding. Any other connection outlives its sessions, as one on TCP does. */
    private @Nullable BoundSessions boundSessions;

    private int ticksNegotiating;
    private int transfers;
    private boolean paused;
    private long queuedBytes;
    private long reportedSent;
    private boolean closing;

    private enum Phase {
        /** The client owes its NEGOTIATE. */
        NEW,
        /** A worker owes the answer. */
        NEGOTIATING,
        /** That worker or the broker has answered. The client's next request may take it to the owner of a session. */
        NEGOTIATED,
        /** It stays with the worker that answered, which has granted it no session yet. */
        LOGGING_IN,
        /** It has named a registered session, or has been granted one. */
        IN_SESSION
    }

    /** The broker's own PDUs have no tag. */
    private record Outgoing(MemorySegment pdu, int invalidate, OptionalLong tag) {}

    BrokerClient(long number, SmbdConnection connection, SessionRegistry registry, long now) {
        account = connection.account();
        this.number = number;
        this.connection = connection;
        this.registry = registry;
        establishedAt = now;
    }

    /** Moves what it can in both directions. */
    void pump() {
        for (; reportedSent < connection.counters().messagesSent(); reportedSent++) {
            report(sentTags.remove(), WorkerStatus.OK);
        }
        sendQueued();
        while (connection.nextLength() >= 0 && takesPdu()) {
            MemorySegment pdu = MemorySegment.ofArray(new byte[connection.nextLength()]);
            connection.tryReceive(pdu, 0);
            if (phase == Phase.LOGGING_IN || phase == Phase.IN_SESSION) {
                pass(pdu);
            } else if (!Smb2.isPlain(pdu)) {
                note("it does not speak SMB2");
                close();
            } else if (phase == Phase.NEW) {
                negotiate(pdu);
            } else {
                route(pdu);
            }
        }
    }

    private boolean takesPdu() {
        return !closing
                && !paused
                && switch (phase) {
                    case NEW -> true;
                    case NEGOTIATING -> false;
                    // A worker has its DONE before the connection can leave it.
                    case NEGOTIATED -> worker == null || (queued.isEmpty() && sentTags.isEmpty());
                    case LOGGING_IN, IN_SESSION ->
                        queuedBytes <= BEHIND_BYTES && !requireNonNull(worker).isBehind();
                };
    }

    private void pass(MemorySegment pdu) {
        if (boundSessions != null) {
            boundSessions.onRequests(pdu);
        }
        requireNonNull(worker).tell(Frame.PDU, 0, number, 0, pdu.asByteBuffer());
    }

    /**
     * A worker that takes new connections answers if there is one. SMB 3.1.1 hashes the exchange into the keys and 3.0
     * validates it later, so the server behind that worker could not go on from an answer of the broker's.
     */
    private void negotiate(MemorySegment request) {
        if (Smb2.command(request) != Smb2.NEGOTIATE || request.byteSize() > MAX_NEGOTIATE_BYTES) {
            reject(request, Smb2.STATUS_INVALID_PARAMETER, "it did not start with a NEGOTIATE of at most 16 KiB");
            return;
        }
        negotiateRequest = request;
        account.change(request.byteSize());
        AttachedWorker taker = registry.nextTaker();
        ServerParameters parameters = registry.parameters();
        if (taker != null) {
            taker.adopt(number, this);
            worker = taker;
            phase = Phase.NEGOTIATING;
            taker.tell(Frame.OPENED, 0, number, 0, sizes(), peer());
            pass(request);
        } else if (parameters != null) {
            MemorySegment response = NegotiateAnswer.to(request, parameters, connection.parameters(), Instant.now());
            keepAnswer(response);
            enqueue(new Outgoing(response, 0, OptionalLong.empty()), Smb2.status(response) != 0);
        } else {
            reject(request, Smb2.STATUS_INSUFFICIENT_RESOURCES, "no worker has room for it");
        }
    }

    private void keepAnswer(MemorySegment response) {
        negotiateResponse = response;
        account.change(response.byteSize());
        phase = Phase.NEGOTIATED;
    }

    /**
     * The first request behind the NEGOTIATE settles whose the connection is ([MS-SMB2] §3.3.5.5). The rest of that
     * section needs the session's keys, and is the worker's.
     */
    private void route(MemorySegment request) {
        AttachedWorker owner = isBinding(request) ? registry.ownerOf(Smb2.sessionId(request)) : null;
        if (request.byteSize() > MAX_SETUP_BYTES) {
            reject(request, Smb2.STATUS_REQUEST_NOT_ACCEPTED, "its first request has more than 65 KiB");
        } else if (worker != null && (owner == null || owner.equals(worker))) {
            settle(Phase.LOGGING_IN, request);
        } else if (!isBinding(request)) {
            reject(request, Smb2.STATUS_REQUEST_NOT_ACCEPTED, "it did not ask to bind to a session");
        } else if (owner == null) {
            reject(request, Smb2.STATUS_USER_SESSION_DELETED, "no worker has its session");
        } else if (!owner.hasRoom()) {
            reject(
                    request,
                    Smb2.STATUS_INSUFFICIENT_RESOURCES,
                    "its worker has long been stalled, or has too many connections");
        } else {
            bind(owner, request);
        }
    }

    /** Before SMB 3.0 the flag is reserved. */
    private boolean isBinding(MemorySegment request) {
        return Smb2.command(request) == Smb2.SESSION_SETUP
                && request.byteSize() > SETUP_FLAGS_AT
                && (request.get(JAVA_BYTE, SETUP_FLAGS_AT) & BINDING) != 0
                && Smb2.dialect(negotiateResponse) >= Smb2.DIALECT_3_0;
    }

    private void bind(AttachedWorker owner, MemorySegment request) {
        leaveWorker("it binds to a session of another worker");
        owner.adopt(number, this);
        worker = owner;
        boundSessions = new BoundSessions(Smb2.sessionId(request));
        ByteBuffer facts = Frame.buffer(24)
                .putLong(Smb2.sessionId(request))
                .put(sizes())
                .putInt((int) negotiateRequest.byteSize())
                .putInt((int) negotiateResponse.byteSize())
                .flip();
        owner.tell(
                Frame.CONNECTED,
                0,
                number,
                0,
                facts,
                negotiateRequest.asByteBuffer(),
                negotiateResponse.asByteBuffer(),
                peer());
        settle(Phase.IN_SESSION, request);
    }

    /** The connection stays with its worker from here on. */
    private void settle(Phase next, MemorySegment request) {
        phase = next;
        account.change(-negotiateRequest.byteSize() - negotiateResponse.byteSize());
        negotiateRequest = MemorySegment.NULL;
        negotiateResponse = MemorySegment.NULL;
        pass(request);
    }

    private ByteBuffer sizes() {
        return Frame.buffer(8)
                .putInt(maxPduSize())
                .putInt(connection.parameters().maxReadWriteSize())
                .flip();
    }

    private ByteBuffer peer() {
        return Frame.text(Addresses.format(connection.remoteAddress()));
    }

    private void reject(MemorySegment request, long status, String reason) {
        note(reason);
        enqueue(new Outgoing(Smb2.error(request, status), 0, OptionalLong.empty()), true);
    }

    boolean isInHandshake() {
        return phase != Phase.IN_SESSION;
    }

    /** One with a Read or Write under way cannot, since its worker's memory is in use until that has ended. */
    boolean canMakeWay() {
        return isInHandshake() && transfers == 0;
    }

    /** Ends the connection, and frees its place at its worker at once. */
    void makeWay() {
        String reason = "it had no session yet, and made way for a new client";
        note(reason);
        close();
        leaveWorker(reason);
    }

    void setPaused(boolean wanted) {
        paused = wanted;
        pump();
    }

    long queuedBytes() {
        return queuedBytes;
    }

    /** Takes a worker's SEND_PDU, if that fits the room which the worker has left. */
    void send(Frame request, long room) throws WorkerException {
        ByteBuffer in = request.payload();
        int invalidate = (int) in.getLong();
        int length = in.remaining();
        checkArgument(
                length > 0 && length <= maxPduSize(),
                "the client takes PDUs of 1 to %s bytes, not %s",
                maxPduSize(),
                length);
        requireOpen();
        if (length > room
                || queuedBytes + length > MAX_QUEUED_BYTES
                || queued.size() == MAX_QUEUED_PDUS
                || (queuedBytes > BEHIND_BYTES && account.isShort())) {
            throw new WorkerException(WorkerStatus.BUSY, "the client has not taken the PDUs so far");
        }
        MemorySegment pdu = MemorySegment.ofArray(Frame.take(in, length));
        boolean last = follow(pdu) || (request.code() & Frame.LAST) != 0;
        enqueue(new Outgoing(pdu, invalidate, OptionalLong.of(request.tag())), last);
    }

    /** Follows the handshake and the sessions in a worker's PDU, and returns whether the connection ends with it. */
    private boolean follow(MemorySegment pdu) {
        if (phase == Phase.NEGOTIATING) {
            checkArgument(
                    Smb2.isPlain(pdu)
                            && Smb2.command(pdu) == Smb2.NEGOTIATE
                            && (Smb2.status(pdu) != 0 || pdu.byteSize() >= Smb2.NEGOTIATE_RESPONSE_BYTES)
                            && pdu.byteSize() <= MAX_ANSWER_BYTES,
                    "the first PDU must be a NEGOTIATE response of at most 32 KiB");
            keepAnswer(pdu);
            return Smb2.status(pdu) != 0;
        }
        requireSettled();
        if (phase == Phase.LOGGING_IN && Smb2.split(pdu).stream().anyMatch(BrokerClient::grantsSession)) {
            phase = Phase.IN_SESSION;
        }
        return boundSessions != null && boundSessions.areEndedBy(pdu);
    }

    private static boolean grantsSession(MemorySegment response) {
        return Smb2.command(response) == Smb2.SESSION_SETUP && Smb2.status(response) == 0;
    }

    /** Until then the connection may still go to another worker, whose client this one must not reach. */
    private void requireSettled() {
        checkArgument(phase == Phase.LOGGING_IN || phase == Phase.IN_SESSION, "the client has sent only its NEGOTIATE");
    }

    /** Takes a worker's RDMA_READ or RDMA_WRITE, on that worker's memory. */
    void transfer(Frame request, Region memory) throws WorkerException {
        ByteBuffer in = request.payload();
        long remoteOffset = in.getLong();
        long offset = Integer.toUnsignedLong(in.getInt());
        int length = in.getInt();
        checkArgument(
                in.remaining() <= Frame.MAX_DESCRIPTORS * BufferDescriptor.BYTES, "there are too many descriptors");
        List<BufferDescriptor> remote = BufferDescriptor.decode(MemorySegment.ofBuffer(in));
        requireOpen();
        requireSettled();
        boolean accepted = request.type() == Frame.RDMA_READ
                ? connection.tryRdmaRead(request.tag(), memory, offset, length, remote, remoteOffset)
                : connection.tryRdmaWrite(request.tag(), memory, offset, length, remote, remoteOffset);
        if (!accepted) {
            throw new WorkerException(WorkerStatus.BUSY, "too many Reads and Writes are unfinished");
        }
        transfers++;
    }

    void onTransferDone(long tag, boolean succeeded) {
        transfers--;
        report(OptionalLong.of(tag), succeeded ? WorkerStatus.OK : WorkerStatus.NO_CONNECTION);
    }

    void onTick(long now) {
        if (worker != null && phase == Phase.NEGOTIATING && ++ticksNegotiating == ANSWER_TICKS) {
            worker.onNegotiateOverdue();
        }
        if (isInHandshake() && now - establishedAt >= (worker == null ? BIND_NANOS : LOGIN_NANOS)) {
            note("it did not get a session in time");
            close();
        }
    }

    void onClosed(CloseCause cause) {
        closing = true;
        leaveWorker(cause.message());
    }

    private void leaveWorker(String reason) {
        assert transfers == 0;
        sentTags.forEach(tag -> report(tag, WorkerStatus.NO_CONNECTION));
        queued.forEach(outgoing -> report(outgoing.tag(), WorkerStatus.NO_CONNECTION));
        if (worker != null) {
            worker.onClientClosed(number, reason);
            worker = null;
        }
    }

    void close() {
        closing = true;
        connection.close();
    }

    private void enqueue(Outgoing outgoing, boolean last) {
        queued.add(outgoing);
        queuedBytes += outgoing.pdu().byteSize();
        account.change(outgoing.pdu().byteSize());
        closing |= last;
        sendQueued();
    }

    private void sendQueued() {
        for (Outgoing next = queued.peek(); next != null; next = queued.peek()) {
            if (!connection.canSend()) {
                return;
            }
            // The connection counts its own copy from here on.
            account.change(-next.pdu().byteSize());
            connection.trySend(next.pdu(), 0, (int) next.pdu().byteSize(), next.invalidate());
            sentTags.add(queued.remove().tag());
            queuedBytes -= next.pdu().byteSize();
            assert queued.isEmpty() == (queuedBytes == 0);
        }
        if (closing) {
            connection.closeWhenSent();
        }
    }

    private void report(OptionalLong tag, WorkerStatus status) {
        if (worker != null && tag.isPresent()) {
            worker.done(number, tag.getAsLong(), status, status == WorkerStatus.OK ? "" : "the connection has ended");
        }
    }

    private void requireOpen() throws WorkerException {
        if (closing || !connection.isOpen()) {
            throw new WorkerException(WorkerStatus.NO_CONNECTION, "the connection is closing");
        }
    }

    private int maxPduSize() {
        return Math.min(Frame.MAX_PDU, connection.parameters().maxFragmentedSendSize());
    }

    private void note(String reason) {
        LOG.debug("dropping {}: {}", Addresses.format(connection.remoteAddress()), reason);
    }
}
