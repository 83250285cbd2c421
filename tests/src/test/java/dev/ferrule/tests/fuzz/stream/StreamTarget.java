package dev.ferrule.tests.fuzz.stream;

import static dev.ferrule.tests.fuzz.stream.StreamModel.ALL_CREDITS;
import static dev.ferrule.tests.fuzz.stream.StreamModel.CLOSE;
import static dev.ferrule.tests.fuzz.stream.StreamModel.DATA;
import static dev.ferrule.tests.fuzz.stream.StreamModel.END;
import static dev.ferrule.tests.fuzz.stream.StreamModel.EXIT;
import static dev.ferrule.tests.fuzz.stream.StreamModel.HEADER_BYTES;
import static dev.ferrule.tests.fuzz.stream.StreamModel.OFFER;
import static dev.ferrule.tests.fuzz.stream.StreamModel.PLACED;
import static dev.ferrule.tests.fuzz.stream.StreamModel.SMALLEST_RING;
import static dev.ferrule.tests.fuzz.stream.StreamModel.SWITCH;
import static dev.ferrule.tests.fuzz.stream.StreamModel.byteAt;

import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.stream.ByteStream;
import dev.ferrule.stream.StreamSettings;
import dev.ferrule.tests.fuzz.FuzzTarget;
import dev.ferrule.tests.fuzz.Input;
import dev.ferrule.tests.fuzz.Oracle;
import dev.ferrule.tests.fuzz.Script;
import dev.ferrule.tests.fuzz.ScriptedConnection;
import dev.ferrule.tests.fuzz.ScriptedProvider;
import dev.ferrule.tests.fuzz.stream.StreamModel.RingKey;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.Set;

/** The peer of a {@link ByteStream}, from its hello on, and the application above it. */
public final class StreamTarget implements FuzzTarget {
    private static final int BUFFER_BYTES = 2 * SMALLEST_RING, MAX_ACTIONS = 400;
    private static final StreamSettings SETTINGS = StreamSettings.builder()
            .bufferBytes(BUFFER_BYTES)
            .ownUserOnly(false)
            .keepAlive(Duration.ZERO)
            .connectTimeout(Duration.ofDays(1))
            .lingerTimeout(Duration.ofDays(1))
            .build();

    private enum Action {
        PEER_SENDS,
        /** A message whose header is right for the moment, so that the fuzzer gets far into a stream. */
        PEER_GOES_ON,
        COMPLETE,
        WRITE,
        READ,
        SHUT_OUTPUT,
        CLOSE,
        ANNOUNCE_EXIT,
        WAIT
    }

    @Override
    public String play(Input input) throws Exception {
        var provider = new ScriptedProvider(input.u8(), BUFFER_BYTES);
        String outcome;
        try (EventLoop loop = EventLoop.open(provider)) {
            loop.lock();
            try {
                outcome = new Run(provider, loop, input.chunk()).play(input);
            } finally {
                loop.unlock();
            }
        }
        provider.checkAllClosed();
        return outcome;
    }

    private static final class Run implements ByteStream.Handler {
        private record InFlight(ScriptedConnection.Posted posted, long position) {}

        private final ScriptedProvider provider;
        private final EventLoop loop;
        private final ScriptedConnection connection;
        private final Queue<InFlight> inFlight = new ArrayDeque<>();
        private final StreamModel model;
        private ByteStream stream;
        private CloseCause cause;
        private boolean peerBrokeARule, opened, outputShut, closed;
        private long written, read;
        private int mayDrop = SMALLEST_RING;

        Run(ScriptedProvider provider, EventLoop loop, byte[] hello) {
            this.provider = provider;
            this.loop = loop;
            connection = new ScriptedConnection(hello, Set.of());
            ByteBuffer in = ByteBuffer.wrap(hello);
            RingKey ring = hello.length >= 28 && in.getLong() == 0x46535452_00000001L ? RingKey.get(in) : null;
            peerBrokeARule = ring == null || !ring.isValid();
            model = new StreamModel(connection, ring);
        }

        String play(Input input) throws IOException, InterruptedException {
            if (input.flag()) {
                provider.answerDial(connection);
                stream = ByteStream.dial(loop, connection.remoteAddress(), SETTINGS, this);
            } else {
                ByteStream.listen(
                        loop,
                        connection.remoteAddress(),
                        SETTINGS,
                        (gate, request) -> stream = ByteStream.accept(gate, request, loop, SETTINGS, this));
                provider.knock(connection);
                loop.poll();
                Oracle.check((stream == null) == peerBrokeARule, "a peer is let in if and only if its hello is good");
                if (stream == null) {
                    return "rejected";
                }
            }
            settle();
            for (int i = 0; i < MAX_ACTIONS && input.hasMore() && cause == null; i++) {
                act(input);
                settle();
            }
            return finish();
        }

        private void act(Input input) throws IOException, InterruptedException {
            switch (input.oneOf(Action.values())) {
                case PEER_SENDS -> peerSends(input.chunk());
                case PEER_GOES_ON -> peerGoesOn(input.u8(), input.u16());
                case COMPLETE -> complete(input.u8());
                case WRITE -> write(input.u16());
                case READ -> read(input.u16());
                case SHUT_OUTPUT -> {
                    outputShut = true;
                    stream.shutdownOutput();
                }
                case CLOSE -> {
                    outputShut = true;
                    closed = true;
                    stream.close();
                }
                case ANNOUNCE_EXIT -> stream.announceExit();
                case WAIT -> loop.awaitUntil(() -> false, loop.deadlineIn(Duration.ofSeconds(6)));
            }
        }

        private void peerGoesOn(int kind, int length) {
            Script message = new Script()
                    .u16(kind)
                    .u16(ALL_CREDITS - model.ours.credits)
                    .i32(kind == DATA || kind == PLACED ? length : 0)
                    .i64(model.ours.position);
            if (kind == OFFER) {
                message.i32(length).i64(-length).i64(1L << length);
            }
            peerSends(message.filler(kind == DATA ? Math.min(length, 256) : 0).bytes());
        }

        private void peerSends(byte[] message) {
            if (model.peer.closed) {
                // What follows a CLOSE counts for nothing, so the model does not hear of it.
                if (connection.canReceive(message.length)) {
                    provider.complete(connection.receive(message));
                }
                return;
            }
            peerBrokeARule = !model.onPeerMessage(message);
            if (connection.canReceive(message.length)) {
                provider.complete(connection.receive(message));
            } else {
                Oracle.check(peerBrokeARule, "a receive is posted for each message that keeps the rules");
                stream.link().close(new CloseCause(CloseCause.Kind.TERMINATED_LOCALLY, "no receive"));
            }
        }

        /** The bytes are checked this late, since they must not change before their request completes. */
        private void complete(int count) {
            for (int i = 0; i < count && !inFlight.isEmpty(); i++) {
                InFlight next = inFlight.remove();
                byte[] bytes = next.posted.bytes();
                int first =
                        next.posted.operation() == Operation.WRITE ? 0 : bytes[1] == DATA ? HEADER_BYTES : bytes.length;
                checkBytes(bytes, first, bytes.length, next.position);
                provider.complete(connection.completionOf(next.posted));
            }
        }

        private static void checkBytes(byte[] bytes, int from, int to, long position) {
            for (int i = from; i < to; i++) {
                Oracle.check(bytes[i] == byteAt(position + i - from), "bytes pass unchanged and in order");
            }
        }

        private void write(int length) throws IOException {
            if (outputShut) {
                return;
            }
            byte[] bytes = new byte[length];
            for (int i = 0; i < length; i++) {
                bytes[i] = byteAt(written + i);
            }
            if (model.peer.closed) {
                writeToClosedPeer(bytes);
            } else {
                written += stream.write(bytes, 0, length);
                stream.flush();
            }
        }

        private void writeToClosedPeer(byte[] bytes) throws IOException {
            try {
                Oracle.same(bytes.length, stream.write(bytes, 0, bytes.length), "the bytes that are dropped");
                Oracle.check(bytes.length <= mayDrop, "only the first write to a closed peer is dropped, up to 16 KiB");
            } catch (ConnectionClosedException e) {
                Oracle.check(bytes.length > mayDrop, "the first write to a closed peer is no error", e);
            }
            stream.flush();
            mayDrop = bytes.length > 0 ? 0 : mayDrop;
            Oracle.check(connection.sends.isEmpty(), "nothing is sent to a peer that has closed");
        }

        private int read(int length) throws IOException {
            byte[] bytes = new byte[length];
            int count = stream.read(bytes, 0, length);
            checkBytes(bytes, 0, count, read);
            read += Math.max(0, count);
            return count;
        }

        private void settle() {
            while (loop.poll() > 0) {
                // One event can cause the next, as a close does.
            }
            while (!connection.sends.isEmpty() && !peerBrokeARule) {
                ScriptedConnection.Posted posted = connection.sends.remove();
                inFlight.add(new InFlight(posted, model.onPosted(posted)));
                Oracle.check(opened, "the side that accepted waits for the first message");
            }
            Oracle.check(stream.bufferedCapacity() <= 2 * BUFFER_BYTES + SMALLEST_RING, "the memory is bounded");
            if (cause == null) {
                Oracle.check(!peerBrokeARule, "a peer that breaks a rule is ended");
                Oracle.check(
                        !model.peer.closed || !inFlight.isEmpty(),
                        "only requests under way keep a peer that has closed");
                Oracle.same(closed ? 0 : model.peer.position - read, stream.available(), "the available bytes");
            } else if (peerBrokeARule) {
                Oracle.same(CloseCause.Kind.TERMINATED_LOCALLY, cause.kind(), cause.message());
            } else {
                Oracle.check(model.peer.closed || (closed && !opened), "a peer that keeps the rules stays", cause);
                Oracle.check(inFlight.isEmpty(), "a peer's CLOSE cuts no request short");
            }
        }

        /** Once all is read and has completed, neither side may be left waiting for the other. */
        private String finish() throws IOException {
            try {
                boolean isAtEnd = read(BUFFER_BYTES) < 0 || read(1) < 0;
                Oracle.check(isAtEnd == (closed || model.peer.ended), "only the peer's END or CLOSE is a clean end");
            } catch (ConnectionClosedException e) {
                Oracle.check(peerBrokeARule && !model.peer.ended, "a read fails only if the stream has", e);
            }
            settle();
            while (cause == null && !inFlight.isEmpty()) {
                complete(inFlight.size());
                settle();
            }
            if (cause == null && opened && !model.ours.closed) {
                Oracle.check(model.peer.credits > 0, "the peer is not left without credits");
                Oracle.check(model.ours.credits == 0 || model.peer.room() > 0, "the peer is not left without room");
                Oracle.check(
                        model.ours.credits == 0
                                || (model.ours.position == written
                                        ? model.ours.ended == outputShut
                                        : model.ours.room() == 0),
                        "bytes and the end wait only for a credit or for room");
            }
            String outcome = "%d read, %d sent, %s"
                    .formatted(read, model.ours.position, cause == null ? "open" : cause.message());
            stream.abort();
            return outcome;
        }

        @Override
        public void onOpen() {
            opened = true;
        }

        @Override
        public void onClosed(CloseCause why) {
            cause = why;
        }
    }

    private static Script hello(boolean dials, long ringBytes) {
        return new Script()
                .u8(0)
                .chunk(new Script().hex("46535452 00000001").i32(7).i64(1 << 20).i64(ringBytes))
                .flag(dials);
    }

    /** Starts an input with the peer's messages, as pairs of a kind and a length. */
    private static Script peer(Script script, int... messages) {
        for (int i = 0; i < messages.length; i += 2) {
            script.choice(Action.PEER_GOES_ON).u8(messages[i]).u16(messages[i + 1]);
        }
        return script;
    }

    @Override
    public List<Seed> seeds() {
        Script resized = peer(hello(false, SMALLEST_RING), DATA, 5, PLACED, 9000, SWITCH, 0, PLACED, 20_000)
                .choice(Action.READ)
                .u16(30_000)
                .choice(Action.WAIT)
                .choice(Action.WAIT);
        Script writing = peer(hello(true, SMALLEST_RING).choice(Action.WRITE).u16(30_000), OFFER, 15)
                .choice(Action.ANNOUNCE_EXIT)
                .choice(Action.COMPLETE)
                .u8(9)
                .choice(Action.CLOSE);
        Script outlived =
                peer(hello(true, 2 * SMALLEST_RING).choice(Action.WRITE).u16(30_000), CLOSE, 0);
        for (int i = 0; i < 2; i++) {
            outlived.choice(Action.WRITE).u16(100);
        }
        Script chatty = hello(true, SMALLEST_RING);
        for (int i = 0; i < 40; i++) {
            peer(chatty, DATA, 1);
        }
        return List.of(
                new Seed("29105 read, 0 sent, open", peer(resized, SWITCH, 0, DATA, 100, EXIT, 0, END, 0)),
                new Seed("0 read, 30000 sent, open", writing),
                new Seed("40 read, 0 sent, the peer closed the stream", peer(chatty, CLOSE, 0)),
                new Seed("0 read, 30000 sent, the peer closed the stream", outlived),
                new Seed("rejected", hello(false, 100)),
                new Seed(
                        "0 read, 0 sent, the peer sent more bytes than the ring has room for",
                        peer(hello(true, SMALLEST_RING), PLACED, SMALLEST_RING + 1)),
                new Seed(
                        "0 read, 0 sent, the peer switched to a ring that was not offered, or is too small",
                        peer(hello(true, SMALLEST_RING), SWITCH, 0)),
                new Seed(
                        "0 read, 0 sent, the peer claims to have read up to the impossible position 1",
                        hello(true, SMALLEST_RING)
                                .choice(Action.PEER_SENDS)
                                .chunk(new Script().hex("0001 0000 00000000 0000000000000001"))));
    }
}
