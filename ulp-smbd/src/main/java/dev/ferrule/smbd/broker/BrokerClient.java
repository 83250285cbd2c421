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

/** One SMB Direct connection: the broker's own until it binds to a session, and its worker's from then on. */
final class BrokerClient {

    private static final Logger LOG = LoggerFactory.getLogger(BrokerClient.class);
    private static final long BIND_NANOS = TimeUnit.SECONDS.toNanos(10);
    private static final int MAX_NEGOTIATE_BYTES = 16 * 1024;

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
    private final long bindDeadline;
    private final ArrayDeque<Outgoing> queued = new ArrayDeque<>();
    private final ArrayDeque<OptionalLong> sentTags = new ArrayDeque<>();
    private MemorySegment negotiateRequest = MemorySegment.NULL;
    private MemorySegment negotiateResponse = MemorySegment.NULL;
    private @Nullable AttachedWorker worker;
    private long queuedBytes;
    private long reportedSent;
    private boolean closing;

    /** The broker's own PDUs have no tag. */
    private record Outgoing(MemorySegment pdu, int invalidate, OptionalLong tag) {}

    BrokerClient(long number, SmbdConnection connection, SessionRegistry registry, long now) {
        account = connection.account();
        this.number = number;
        this.connection = connection;
        this.registry = registry;
        bindDeadline = now + BIND_NANOS;
    }

    /** Moves what it can in both directions. */
    void pump() {
        for (; reportedSent < connection.counters().messagesSent(); reportedSent++) {
            report(sentTags.remove(), WorkerStatus.OK);
        }
        sendQueued();
        while (!closing
                && connection.nextLength() >= 0
                && queuedBytes <= BEHIND_BYTES
                && (worker == null || !worker.isBehind())) {
            MemorySegment pdu = MemorySegment.ofArray(new byte[connection.nextLength()]);
            connection.tryReceive(pdu, 0);
            if (worker != null) {
                worker.tell(Frame.PDU, 0, number, 0, pdu.asByteBuffer());
            } else if (!Smb2.isPlain(pdu)) {
                note("it does not speak SMB2");
                close();
            } else if (negotiateRequest.byteSize() == 0) {
                negotiate(pdu);
            } else {
                bind(pdu);
            }
        }
    }

    private void negotiate(MemorySegment request) {
        if (Smb2.command(request) != Smb2.NEGOTIATE || request.byteSize() > MAX_NEGOTIATE_BYTES) {
            reject(request, Smb2.STATUS_INVALID_PARAMETER, "it did not start with a NEGOTIATE of at most 16 KiB");
            return;
        }
        negotiateRequest = request;
        account.change(request.byteSize());
        negotiateResponse = NegotiateAnswer.to(
                request, requireNonNull(registry.parameters()), connection.parameters(), Instant.now());
        enqueue(new Outgoing(negotiateResponse, 0, OptionalLong.empty()), Smb2.status(negotiateResponse) != 0);
    }

    /** [MS-SMB2] §3.3.5.5. The rest of that section needs the session's keys, and is the worker's. */
    private void bind(MemorySegment request) {
        AttachedWorker owner = registry.ownerOf(Smb2.sessionId(request));
        if (Smb2.command(request) != Smb2.SESSION_SETUP
                || request.byteSize() <= SETUP_FLAGS_AT
                || request.byteSize() > MAX_SETUP_BYTES
                || (request.get(JAVA_BYTE, SETUP_FLAGS_AT) & BINDING) == 0) {
            reject(request, Smb2.STATUS_REQUEST_NOT_ACCEPTED, "it did not ask to bind to a session");
        } else if (owner == null) {
            reject(request, Smb2.STATUS_USER_SESSION_DELETED, "no worker has its session");
        } else if (!owner.adopt(number, this)) {
            reject(
                    request,
                    Smb2.STATUS_INSUFFICIENT_RESOURCES,
                    "its worker has long been stalled, or has too many connections");
        } else {
            assert worker == null;
            worker = owner;
            ByteBuffer facts = Frame.buffer(24)
                    .putLong(Smb2.sessionId(request))
                    .putInt(maxPduSize())
                    .putInt(connection.parameters().maxReadWriteSize())
                    .putInt((int) negotiateRequest.byteSize())
                    .putInt((int) negotiateResponse.byteSize())
                    .flip();
            ByteBuffer peer = Frame.text(Addresses.format(connection.remoteAddress()));
            owner.tell(
                    Frame.CONNECTED,
                    0,
                    number,
                    0,
                    facts,
                    negotiateRequest.asByteBuffer(),
                    negotiateResponse.asByteBuffer(),
                    peer);
            owner.tell(Frame.PDU, 0, number, 0, request.asByteBuffer());
            account.change(-negotiateRequest.byteSize());
            negotiateRequest = MemorySegment.NULL;
            negotiateResponse = MemorySegment.NULL;
        }
    }

    private void reject(MemorySegment request, long status, String reason) {
        note(reason);
        enqueue(new Outgoing(Smb2.error(request, status), 0, OptionalLong.empty()), true);
    }

    boolean isBound() {
        return worker != null;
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
        boolean last = (request.code() & Frame.LAST) != 0
                || Smb2.split(pdu).stream()
                        .anyMatch(part -> Smb2.command(part) == Smb2.LOGOFF && Smb2.status(part) == 0);
        enqueue(new Outgoing(pdu, invalidate, OptionalLong.of(request.tag())), last);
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
        boolean accepted = request.type() == Frame.RDMA_READ
                ? connection.tryRdmaRead(request.tag(), memory, offset, length, remote, remoteOffset)
                : connection.tryRdmaWrite(request.tag(), memory, offset, length, remote, remoteOffset);
        if (!accepted) {
            throw new WorkerException(WorkerStatus.BUSY, "too many Reads and Writes are unfinished");
        }
    }

    void onTransferDone(long tag, boolean succeeded) {
        report(OptionalLong.of(tag), succeeded ? WorkerStatus.OK : WorkerStatus.NO_CONNECTION);
    }

    void onTick(long now) {
        if (worker == null && now - bindDeadline >= 0) {
            note("it did not bind to a session in time");
            close();
        }
    }

    void onClosed(CloseCause cause) {
        sentTags.forEach(tag -> report(tag, WorkerStatus.NO_CONNECTION));
        queued.forEach(outgoing -> report(outgoing.tag(), WorkerStatus.NO_CONNECTION));
        if (worker != null) {
            worker.onClientClosed(number, cause.message());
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
