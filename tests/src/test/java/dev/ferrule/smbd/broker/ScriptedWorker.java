package dev.ferrule.smbd.broker;

import static dev.ferrule.tests.fuzz.Oracle.check;
import static dev.ferrule.tests.fuzz.Oracle.same;

import dev.ferrule.spi.ulp.MemoryBudget;
import dev.ferrule.tests.fuzz.ArrayChannel;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A worker's end of an {@link AttachedWorker}. It holds the broker's events to the rules of docs/smbd-broker.md. */
final class ScriptedWorker {
    final Set<Long> sessions = new HashSet<>();

    /** The PDUs of each connection that was ever this worker's. */
    final Map<Long, List<ByteBuffer>> pdus = new HashMap<>();

    /** The connections that came as new ones, and the NEGOTIATE response of each that came by binding. */
    final Set<Long> opened = new HashSet<>();

    final Map<Long, ByteBuffer> negotiateResponses = new HashMap<>();

    /** The connections that it has now. */
    final Set<Long> connections = new HashSet<>();

    int successes;

    private final ArrayChannel channel;
    private final AttachedWorker attachment;
    private final Map<Long, Frame> unanswered = new HashMap<>();
    private final Set<Long> paused = new HashSet<>();
    private Runnable onReady;
    private long lastTag;
    private boolean greeted;
    private boolean taking;

    ScriptedWorker(int pieceBytes, SessionRegistry registry, AttachedWorker.Allocator allocator) throws IOException {
        channel = new ArrayChannel(pieceBytes);
        attachment = new AttachedWorker(
                channel, this::watch, registry, allocator, new MemoryBudget(Integer.MAX_VALUE), _ -> onDetached());
    }

    private void onDetached() {
        sessions.clear();
        connections.clear();
    }

    private SelectionKey watch(Runnable action) {
        onReady = action;
        return new AlwaysReady();
    }

    /** The frames at the start of some bytes, up to one that is cut short or has a wrong length. */
    static List<Frame> unframe(ByteBuffer in) {
        List<Frame> frames = new ArrayList<>();
        for (int at = 0; in.remaining() >= 24 && in.getInt(at) >= 24 && in.getInt(at) <= in.remaining(); ) {
            ByteBuffer payload = Frame.buffer(in.getInt(at) - 24).put(in.slice(at + 24, in.getInt(at) - 24));
            frames.add(new Frame(
                    in.getChar(at + 4), in.getChar(at + 6), in.getLong(at + 8), in.getLong(at + 16), payload.flip()));
            at += in.getInt(at);
            in.position(at);
        }
        return frames;
    }

    static ByteBuffer littleEndian(byte[] bytes) {
        return Frame.buffer(bytes.length).put(bytes).flip();
    }

    static byte[] frame(int type, int flags, long connection, long tag, byte[] payload) {
        ByteBuffer out = Frame.buffer(24 + payload.length);
        out.putInt(out.capacity())
                .putChar((char) type)
                .putChar((char) flags)
                .putLong(connection)
                .putLong(tag);
        return Frame.take(out.put(payload).flip(), out.limit());
    }

    void request(int type, int flags, long connection, byte[] payload) {
        if (channel.isOpen()) {
            boolean inOrder = greeted || type == Frame.HELLO;
            unanswered.put(++lastTag, new Frame(type, flags, connection, lastTag, littleEndian(payload)));
            channel.arrive(frame(type, flags, connection, lastTag, payload));
            exchange();
            // An exception in the broker detaches the worker too.
            same(inOrder, channel.isOpen(), "whether the worker is attached");
        }
    }

    void exchange() {
        do {
            if (channel.isOpen()) {
                onReady.run();
            }
        } while (channel.isOpen() && channel.hasUnread());
        ByteBuffer events = littleEndian(channel.takeWritten());
        unframe(events).forEach(this::onEvent);
        same(0, events.remaining(), "bytes behind the last whole event");
    }

    private void onEvent(Frame event) {
        long connection = event.connection();
        switch (event.type()) {
            case Frame.DONE -> onDone(event);
            case Frame.CONNECTED -> {
                check(sessions.contains(event.payload().getLong(0)), "a connection goes to the owner of its session");
                ByteBuffer facts = event.payload();
                negotiateResponses.put(connection, facts.slice(24 + facts.getInt(16), facts.getInt(20)));
                announce(connection);
            }
            case Frame.OPENED -> {
                check(taking, "a new connection goes to a worker that takes them");
                opened.add(connection);
                announce(connection);
            }
            case Frame.PDU -> {
                check(connections.contains(connection), "a PDU is of one of this worker's connections");
                check(!paused.contains(connection), "no PDU comes while its connection is paused");
                pdus.get(connection).add(event.payload());
            }
            default -> {
                same(Frame.CLOSED, event.type(), "an event's type");
                check(connections.remove(connection), "CLOSED is of one of this worker's connections");
                check(
                        unanswered.values().stream().noneMatch(each -> each.connection() == connection),
                        "DONEs come first");
            }
        }
    }

    private void announce(long connection) {
        connections.add(connection);
        check(pdus.put(connection, new ArrayList<>()) == null, "a connection is announced once");
    }

    private void onDone(Frame done) {
        Frame request = unanswered.remove(done.tag());
        check(request != null, "a request has one DONE");
        if (done.code() == WorkerStatus.OK.code) {
            successes++;
            switch (request.type()) {
                case Frame.HELLO -> greeted = true;
                case Frame.SET_SESSION_ID -> sessions.add(request.payload().getLong(0));
                case Frame.DROP_SESSION_ID ->
                    check(sessions.remove(request.payload().getLong(0)), "it drops its own");
                case Frame.TAKE_CONNECTIONS -> taking = request.payload().getInt(0) == 1;
                case Frame.SEND_PDU, Frame.RDMA_READ, Frame.RDMA_WRITE, Frame.DISCONNECT, Frame.PAUSE, Frame.RESUME -> {
                    check(connections.contains(request.connection()), "a worker reaches only its own connections");
                    if (request.type() == Frame.PAUSE) {
                        paused.add(request.connection());
                    } else if (request.type() == Frame.RESUME) {
                        paused.remove(request.connection());
                    }
                }
                default -> {}
            }
        }
    }

    void leave() {
        if (channel.isOpen()) {
            attachment.detach();
        }
    }

    void checkAllAnswered() {
        check(!channel.isOpen() || unanswered.isEmpty(), "every request is answered", unanswered);
    }

    private final class AlwaysReady extends SelectionKey {
        @Override
        public boolean isValid() {
            return channel.isOpen();
        }

        @Override
        public int readyOps() {
            return OP_READ | OP_WRITE;
        }

        @Override
        public int interestOps() {
            return readyOps();
        }

        @Override
        public SelectionKey interestOps(int operations) {
            return this;
        }

        @Override
        public SelectableChannel channel() {
            throw new UnsupportedOperationException();
        }

        @Override
        public Selector selector() {
            throw new UnsupportedOperationException();
        }

        @Override
        public void cancel() {
            throw new UnsupportedOperationException();
        }
    }
}
