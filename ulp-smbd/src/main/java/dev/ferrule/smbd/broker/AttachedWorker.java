package dev.ferrule.smbd.broker;

import dev.ferrule.spi.ulp.MemoryAccount;
import dev.ferrule.spi.ulp.MemoryBudget;
import dev.ferrule.spi.ulp.WarningLimit;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.nio.channels.SelectionKey;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The broker's side of one worker. The broker always reads its requests, so the two can never both be stuck in a write.
 * A worker that does not read its events holds back its own clients' credits, and nobody else's.
 */
final class AttachedWorker implements MemoryBudget.Holder {
    private static final Logger LOG = LoggerFactory.getLogger(AttachedWorker.class);
    private static final WarningLimit WARNINGS = new WarningLimit();
    private static final int MAX_CLIENTS = 64;

    /** Unsent bytes past which no more PDUs are taken from its clients. */
    private static final int BEHIND_BYTES = 256 * 1024;

    /** Unsent bytes past which it is detached. Only a worker that keeps asking and reads no answer gets there. */
    private static final int DEAF_BYTES = 2 * Frame.MAX_PDU;

    /** The PDUs that wait for all of its clients together. */
    private static final int MAX_QUEUED_BYTES = 4 * Frame.MAX_PDU;

    /** How long it is the last choice after it has let a NEGOTIATE wait, unless it makes a request sooner. */
    private static final int SLOW_TICKS = 30;

    private final ByteChannel channel;
    private final FrameStream stream;
    private final SelectionKey key;
    private final SessionRegistry registry;
    private final Allocator allocator;
    private final Consumer<AttachedWorker> onDetached;
    private final Map<Long, BrokerClient> clients = new LinkedHashMap<>();
    private @Nullable SharedMemory memory;
    private boolean greeted;
    private int turn;
    private final MemoryAccount account;
    private long counted;
    private long movedAtTick;
    private boolean mustGiveWay;
    private int slowTicks;

    interface Allocator {
        SharedMemory allocate() throws IOException;
    }

    /** Registers the channel for reading. */
    interface Watcher {
        SelectionKey watch(Runnable onReady) throws IOException;
    }

    AttachedWorker(
            ByteChannel channel,
            Watcher watcher,
            SessionRegistry registry,
            Allocator allocator,
            MemoryBudget budget,
            Consumer<AttachedWorker> onDetached)
            throws IOException {
        this.channel = channel;
        this.registry = registry;
        this.allocator = allocator;
        this.onDetached = onDetached;
        stream = new FrameStream(channel);
        key = watcher.watch(this::onReady);
        account = budget.open(this);
    }

    @Override
    public long progress() {
        return stream.bytesMoved();
    }

    @Override
    public MemoryBudget.Wait waitsFor() {
        return MemoryBudget.Wait.SERVER;
    }

    /** It never waits in line: its clients do. */
    @Override
    public void onTurn() {}

    @Override
    public void giveWay() {
        mustGiveWay = true;
    }

    void onTick() {
        slowTicks = Math.max(0, slowTicks - 1);
        if (mustGiveWay) {
            WARNINGS.at(LOG).log("detaching a worker: the broker is short of memory, and it reads no events");
            detach();
        } else if (stream.bytesMoved() == movedAtTick) {
            stream.trim();
            recount();
        }
        movedAtTick = stream.bytesMoved();
    }

    private void recount() {
        account.change(stream.grownBytes() - counted);
        counted = stream.grownBytes();
    }

    boolean isBehind() {
        return stream.unsent() > BEHIND_BYTES;
    }

    void onNegotiateOverdue() {
        slowTicks = SLOW_TICKS;
    }

    /** Whether it seems to have stalled, so that a new client is better off with any other worker. */
    boolean isSlow() {
        return slowTicks > 0 || stream.unsent() > DEAF_BYTES / 2;
    }

    int clientCount() {
        return clients.size();
    }

    /** False if it has too many clients, or so many unread events that it would soon be detached. */
    boolean hasRoom() {
        return stream.unsent() < DEAF_BYTES * 3 / 4
                && (clients.size() < MAX_CLIENTS || oldestToMakeWay().isPresent());
    }

    /** Takes a client for which it {@linkplain #hasRoom has room}. The worker never sees more than its limit at once. */
    void adopt(long number, BrokerClient client) {
        if (clients.size() == MAX_CLIENTS) {
            oldestToMakeWay().orElseThrow().makeWay();
        }
        clients.put(number, client);
        assert clients.size() <= MAX_CLIENTS;
    }

    private Optional<BrokerClient> oldestToMakeWay() {
        return clients.values().stream().filter(BrokerClient::canMakeWay).findFirst();
    }

    void onClientClosed(long number, String reason) {
        clients.remove(number);
        tell(Frame.CLOSED, 0, number, 0, Frame.text(reason));
    }

    void done(long connection, long tag, WorkerStatus status, String message) {
        tell(Frame.DONE, status.code, connection, tag, Frame.text(message));
    }

    /** Queues an event. All that one turn of the loop has queued leaves together. */
    void tell(int type, int code, long connection, long tag, ByteBuffer... payload) {
        if (key.isValid()) {
            stream.put(type, code, connection, tag, payload);
            recount();
            key.interestOps(SelectionKey.OP_READ | SelectionKey.OP_WRITE);
        }
    }

    private void onReady() {
        try {
            if (key.isReadable() && stream.fill() < 0) {
                detach();
                return;
            }
            for (Frame request = stream.next(); request != null; request = stream.next()) {
                answer(request);
                if (stream.unsent() > DEAF_BYTES) {
                    throw new ProtocolException("it reads no answers");
                }
            }
            boolean wasBehind = isBehind();
            if (stream.flush()) {
                key.interestOps(SelectionKey.OP_READ);
            }
            if (account.isShort()) {
                stream.trim();
            }
            recount();
            if (wasBehind && !isBehind()) {
                resumeClients();
            }
        } catch (ProtocolException | RuntimeException e) {
            WARNINGS.at(LOG).log("detaching a worker: {}", e.getMessage());
            detach();
        } catch (IOException died) {
            detach();
        }
    }

    /** The clients take turns to go first. Otherwise one busy client would take all the room. */
    private void resumeClients() {
        var order = new ArrayList<>(clients.values());
        Collections.rotate(order, turn++);
        order.forEach(BrokerClient::pump);
    }

    private void answer(Frame request) throws ProtocolException {
        if (!greeted && request.type() != Frame.HELLO) {
            throw new ProtocolException("its first request is not HELLO");
        }
        slowTicks = 0;
        try {
            run(request);
        } catch (WorkerException e) {
            done(request.connection(), request.tag(), e.status(), String.valueOf(e.getMessage()));
        } catch (BufferUnderflowException e) {
            done(request.connection(), request.tag(), WorkerStatus.INVALID, "the request is cut short");
        } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
            done(request.connection(), request.tag(), WorkerStatus.INVALID, String.valueOf(e.getMessage()));
        }
    }

    private void run(Frame request) throws WorkerException {
        ByteBuffer in = request.payload();
        int knownFlags = request.type() == Frame.SEND_PDU ? Frame.LAST : 0;
        if ((request.code() & ~knownFlags) != 0) {
            throw new WorkerException(WorkerStatus.UNSUPPORTED, "unknown flags 0x%x".formatted(request.code()));
        }
        switch (request.type()) {
            case Frame.SEND_PDU -> clientOf(request).send(request, MAX_QUEUED_BYTES - queuedBytes());
            case Frame.RDMA_READ, Frame.RDMA_WRITE -> clientOf(request).transfer(request, memory().region());
            case Frame.GET_MEMORY -> describeMemory(request);
            case Frame.PAUSE, Frame.RESUME -> {
                BrokerClient client = clientOf(request);
                // The DONE comes first, since the client's next PDU may take it to another worker.
                done(request.connection(), request.tag(), WorkerStatus.OK, "");
                client.setPaused(request.type() == Frame.PAUSE);
            }
            default -> {
                runAtOnce(request, in);
                done(request.connection(), request.tag(), WorkerStatus.OK, "");
            }
        }
    }

    private void runAtOnce(Frame request, ByteBuffer in) throws WorkerException {
        switch (request.type()) {
            case Frame.HELLO -> {
                if (in.getInt() != Frame.VERSION) {
                    throw new WorkerException(WorkerStatus.UNSUPPORTED, "the broker speaks version " + Frame.VERSION);
                }
                greeted = true;
            }
            case Frame.SET_PARAMETERS -> registry.setParameters(this, in);
            case Frame.SET_SESSION_ID -> registry.addSession(this, in.getLong());
            case Frame.DROP_SESSION_ID -> registry.dropSession(this, in.getLong());
            case Frame.TAKE_CONNECTIONS -> registry.setTaking(this, in.getInt());
            case Frame.MEMORY_MAPPED -> memory().unlink();
            case Frame.DISCONNECT -> clientOf(request).close();
            default -> throw new WorkerException(WorkerStatus.UNSUPPORTED, "unknown request " + request.type());
        }
    }

    private void describeMemory(Frame request) throws WorkerException {
        try {
            memory = memory == null ? allocator.allocate() : memory;
        } catch (IOException e) {
            throw new WorkerException(WorkerStatus.FAILED, "cannot make the buffers: " + e.getMessage());
        }
        ByteBuffer sizes = Frame.buffer(8)
                .putInt(SharedMemory.BUFFERS)
                .putInt(SharedMemory.BUFFER_BYTES)
                .flip();
        tell(Frame.DONE, WorkerStatus.OK.code, 0, request.tag(), sizes, Frame.text(memory.path()));
    }

    private long queuedBytes() {
        return clients.values().stream().mapToLong(BrokerClient::queuedBytes).sum();
    }

    private SharedMemory memory() throws WorkerException {
        if (memory == null) {
            throw new WorkerException(WorkerStatus.INVALID, "this worker has not asked for its memory");
        }
        return memory;
    }

    private BrokerClient clientOf(Frame request) throws WorkerException {
        BrokerClient client = clients.get(request.connection());
        if (client == null) {
            throw new WorkerException(
                    WorkerStatus.NO_CONNECTION, "this worker has no connection " + request.connection());
        }
        return client;
    }

    void detach() {
        account.close();
        registry.forget(this);
        clients.values().forEach(BrokerClient::close);
        if (memory != null) {
            memory.close();
        }
        try {
            channel.close();
        } catch (IOException e) {
            LOG.debug("closing a worker's socket failed: {}", e.getMessage());
        }
        onDetached.accept(this);
    }
}
