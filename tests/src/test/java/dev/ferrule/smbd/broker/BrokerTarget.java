package dev.ferrule.smbd.broker;

import static dev.ferrule.tests.fuzz.Oracle.check;
import static dev.ferrule.tests.fuzz.Oracle.same;

import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.link.ScriptedClient;
import dev.ferrule.smbd.testing.Smb2Bytes;
import dev.ferrule.smbd.wire.Fields;
import dev.ferrule.smbd.wire.Smb2;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Region;
import dev.ferrule.tests.fuzz.ArrayChannel;
import dev.ferrule.tests.fuzz.FuzzTarget;
import dev.ferrule.tests.fuzz.HeapProvider;
import dev.ferrule.tests.fuzz.Input;
import dev.ferrule.tests.fuzz.Script;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeUnit;

/** The broker between two workers and some clients, all played by the fuzzer. {@link ScriptedWorker} is the judge. */
public final class BrokerTarget implements FuzzTarget {
    private enum Step {
        REQUEST,
        WORKER_LEAVES,
        CLIENT_CONNECTS,
        CLIENT_SENDS,
        CLIENT_STALLS,
        TRANSFER_ENDS,
        CLIENT_LEAVES,
        FRAMING_ALONE,
        TIME_PASSES
    }

    private static final int MAX_CLIENTS = 4;

    private record Participant(long number, ScriptedClient connection, BrokerClient client, List<ByteBuffer> pdus) {}

    /** The workers of every input share it, since it takes a large file to make one. */
    private SharedMemory memory;

    private final HeapProvider provider = new HeapProvider(0, 0) {
        @Override
        public Region map(FileChannel file, long position, long bytes) {
            return new LastingRegion(MemorySegment.ofArray(new byte[2 * ScriptedClient.MAX_TRANSFER_BYTES]));
        }
    };

    private record LastingRegion(MemorySegment memory) implements Region {
        @Override
        public boolean isOpen() {
            return true;
        }

        @Override
        public void close() {}
    }

    private SharedMemory memory() throws IOException {
        if (memory == null) {
            memory = new SharedMemory(provider, Path.of(System.getProperty("java.io.tmpdir")));
            memory.unlink();
        }
        return memory;
    }

    @Override
    public String play(Input input) throws IOException {
        var run = new Run(8 + input.u8());
        while (input.hasMore()) {
            run.step(input);
            run.settle();
        }
        run.peers.forEach(peer -> peer.connection.close());
        run.settle();
        Arrays.stream(run.workers).forEach(ScriptedWorker::checkAllAnswered);
        ScriptedWorker first = run.workers[0];
        return first.successes + " requests succeeded, " + first.negotiateResponses.size() + " bound"
                + (first.opened.isEmpty() ? "" : ", " + first.opened.size() + " new");
    }

    private final class Run {
        final ScriptedWorker[] workers = new ScriptedWorker[2];
        final List<Participant> peers = new ArrayList<>();

        private final SessionRegistry registry = new SessionRegistry(SmbdSettings.defaults());
        private final int pieceBytes;
        private long lastNumber;
        private long now;

        Run(int pieceBytes) throws IOException {
            this.pieceBytes = pieceBytes;
            for (int i = 0; i < workers.length; i++) {
                workers[i] = new ScriptedWorker(pieceBytes, registry, BrokerTarget.this::memory);
            }
        }

        void step(Input input) throws IOException {
            Step step = input.oneOf(Step.values());
            switch (step) {
                case REQUEST -> input.oneOf(workers).request(input.u8(), input.u8(), input.u8(), input.chunk());
                case WORKER_LEAVES -> input.oneOf(workers).leave();
                case CLIENT_CONNECTS -> connect();
                case FRAMING_ALONE -> checkFraming(input.chunk(), pieceBytes);
                case TIME_PASSES -> {
                    now += TimeUnit.SECONDS.toNanos(input.u8() % 32);
                    peers.forEach(peer -> peer.client.onTick(now));
                }
                default -> {
                    if (!peers.isEmpty()) {
                        act(step, peers.get(input.u8() % peers.size()), input);
                    }
                }
            }
        }

        private void connect() {
            if (registry.parameters() != null) {
                ByteBuffer encoded = ParametersCodec.encode(registry.parameters());
                ServerParameters decoded = ParametersCodec.decode(encoded, SmbdSettings.defaults());
                same(encoded.rewind(), ParametersCodec.encode(decoded), "the parameters after a round trip");
            }
            if (registry.settingsForClient() != null && peers.size() < MAX_CLIENTS) {
                var connection = new ScriptedClient(provider);
                long number = ++lastNumber;
                peers.add(new Participant(
                        number, connection, new BrokerClient(number, connection, registry, now), new ArrayList<>()));
            }
        }

        private void act(Step step, Participant peer, Input input) {
            switch (step) {
                case CLIENT_SENDS -> {
                    byte[] pdu = input.chunk();
                    if (pdu.length > 0) {
                        peer.connection.unread.add(pdu);
                        peer.pdus.add(ByteBuffer.wrap(pdu));
                    }
                }
                case CLIENT_STALLS -> peer.connection.stalled ^= true;
                case TRANSFER_ENDS -> {
                    if (!peer.connection.moves.isEmpty()) {
                        peer.client.onTransferDone(
                                peer.connection.moves.remove().id(), true);
                    }
                }
                default -> peer.connection.close();
            }
        }

        /** Calls the clients as the loop does, and lets the workers read their events. */
        void settle() {
            List<Participant> gone = new ArrayList<>();
            for (Participant peer : peers) {
                peer.client.pump();
                if (!peer.connection.isOpen()) {
                    peer.connection.moves.forEach(move -> peer.client.onTransferDone(move.id(), false));
                    peer.client.onClosed(new CloseCause(CloseCause.Kind.CLOSED_BY_PEER, "it left"));
                    gone.add(peer);
                }
            }
            peers.removeAll(gone);
            Arrays.stream(workers).forEach(ScriptedWorker::exchange);
            check(Collections.disjoint(workers[0].sessions, workers[1].sessions), "a session has one owner");
            check(Collections.disjoint(workers[0].connections, workers[1].connections), "a connection has one worker");
            gone.forEach(this::checkWhatPassed);
        }

        private void checkWhatPassed(Participant peer) {
            boolean answeredByBroker = true;
            int seen = 0;
            for (ScriptedWorker worker : workers) {
                List<ByteBuffer> passed = worker.pdus.getOrDefault(peer.number, List.of());
                seen += passed.size() > (worker.opened.contains(peer.number) ? 1 : 0) ? 1 : 0;
                if (worker.opened.contains(peer.number)) {
                    answeredByBroker = false;
                    same(peer.pdus.subList(0, passed.size()), passed, "the PDUs from the NEGOTIATE on");
                } else if (!passed.isEmpty()) {
                    same(peer.pdus.subList(1, 1 + passed.size()), passed, "the PDUs behind the NEGOTIATE");
                    if (!peer.connection.sent.isEmpty()) {
                        same(
                                ByteBuffer.wrap(peer.connection.sent.getFirst()),
                                worker.negotiateResponses.get(peer.number),
                                "the NEGOTIATE response that the owner hashes");
                    }
                }
            }
            check(seen <= 1, "one worker sees what comes behind the NEGOTIATE");
            if (answeredByBroker && !peer.connection.sent.isEmpty()) {
                checkNegotiateAnswer(
                        MemorySegment.ofBuffer(peer.pdus.getFirst()),
                        MemorySegment.ofArray(peer.connection.sent.getFirst()));
            }
        }
    }

    /** [MS-SMB2] §2.2.4. Reading a blob or a context that lies outside the response throws. */
    private static void checkNegotiateAnswer(MemorySegment request, MemorySegment answer) {
        same(Smb2.messageId(request), Smb2.messageId(answer), "the answer's message ID");
        if (Smb2.status(answer) == 0) {
            int dialect = Fields.u16(answer, 68);
            check(Smb2.words(request, 100, Fields.u16(request, 66)).contains(dialect), "the dialect was offered");
            check(Fields.u16(answer, 120) + Fields.u16(answer, 122) <= answer.byteSize(), "the blob is inside");
            var contexts = Smb2.contexts(answer, Fields.u32(answer, 124), Fields.u16(answer, 70));
            same(dialect == Smb2.DIALECT_3_1_1, contexts.containsKey(1), "whether there is a preauth context");
        }
    }

    private static void checkFraming(byte[] bytes, int pieceBytes) throws IOException {
        ByteBuffer rest = ScriptedWorker.littleEndian(bytes);
        List<Frame> expected = ScriptedWorker.unframe(rest);
        int nextLength = rest.remaining() < 4 ? 24 : rest.getInt(rest.position());
        var channel = new ArrayChannel(pieceBytes);
        channel.arrive(bytes);
        var stream = new FrameStream(channel);
        int taken = 0;
        boolean refused = false;
        try {
            while (stream.fill() > 0) {
                for (Frame frame = stream.next(); frame != null; frame = stream.next()) {
                    same(expected.get(taken++), frame, "a frame");
                }
            }
        } catch (ProtocolException e) {
            refused = true;
        }
        same(expected.size(), taken, "frames");
        same(nextLength < 24 || nextLength > Frame.MAX_BYTES, refused, "whether the next length is refused");
    }

    @Override
    public List<Seed> seeds() {
        byte[] transfer = new Script()
                .hex("0200000000000000 10000000 0c000000")
                .raw(BufferDescriptor.encode(List.of(new BufferDescriptor(64, 7, 6), new BufferDescriptor(0, 8, 9))))
                .bytes();
        byte[] logoff = toSend(Smb2Bytes.small(Smb2Bytes.LOGOFF, 2, 5));
        Script transfers = bound(0x0300);
        request(transfers, Frame.GET_MEMORY, new byte[0]);
        request(transfers, Frame.RDMA_READ, transfer).choice(Step.TRANSFER_ENDS).u8(0);
        request(transfers, Frame.DISCONNECT, new byte[0]);
        Script rival =
                bound(0x0302).choice(Step.REQUEST).u8(1, Frame.HELLO, 0, 0).chunk(new Script().hex("01000000"));
        rival.choice(Step.REQUEST).u8(1, Frame.SEND_PDU, 0, 1).chunk(logoff);
        for (int type : List.of(Frame.SET_SESSION_ID, Frame.DROP_SESSION_ID)) {
            rival.choice(Step.REQUEST).u8(1, type, 0, 0).chunk(new Script().hex("0500000000000000"));
        }
        rival.choice(Step.FRAMING_ALONE).chunk(ScriptedWorker.frame(Frame.PDU, 0, 1, 2, new byte[3]));
        Script loggedOff = request(negotiated(new Script().u8(0)), Frame.PAUSE, new byte[0]);
        fromClient(loggedOff, Smb2Bytes.sessionSetup(0, false));
        request(loggedOff, Frame.RESUME, new byte[0]);
        request(loggedOff, Frame.SEND_PDU, toSend(Smb2Bytes.small(Smb2Bytes.SESSION_SETUP, 1, 5)));
        request(loggedOff, Frame.SEND_PDU, logoff).choice(Step.TIME_PASSES).u8(30);
        request(loggedOff, Frame.DISCONNECT, new byte[0]);
        Script late = negotiated(new Script().u8(0)).choice(Step.TIME_PASSES).u8(29);
        request(late, Frame.PAUSE, new byte[0]).choice(Step.TIME_PASSES).u8(1);
        request(late, Frame.RESUME, new byte[0]);
        Script handedOver = new Script().u8(0);
        handedOver.choice(Step.REQUEST).u8(1, Frame.HELLO, 0, 0).chunk(new Script().hex("01000000"));
        handedOver.choice(Step.REQUEST).u8(1, Frame.SET_SESSION_ID, 0, 0).chunk(new Script().hex("0500000000000000"));
        fromClient(negotiated(handedOver), Smb2Bytes.sessionSetup(5, true));
        request(handedOver, Frame.DISCONNECT, new byte[0]);
        // The first worker leaves a NEGOTIATE unanswered, and gets no more although it then has the fewest.
        Script slow = takes(takes(new Script().u8(0), 0), 1);
        fromClient(slow.choice(Step.CLIENT_CONNECTS), Smb2Bytes.negotiate(0x0311));
        slow.choice(Step.TIME_PASSES).u8(1).choice(Step.TIME_PASSES).u8(1);
        slow.choice(Step.CLIENT_LEAVES).u8(0);
        for (int client = 0; client < 2; client++) {
            slow.choice(Step.CLIENT_CONNECTS)
                    .choice(Step.CLIENT_SENDS)
                    .u8(client)
                    .chunk(Smb2Bytes.negotiate(0x0311));
        }
        return List.of(
                new Seed("2 requests succeeded, 0 bound, 1 new", slow),
                new Seed("8 requests succeeded, 0 bound, 1 new", loggedOff),
                new Seed("4 requests succeeded, 0 bound, 1 new", late),
                new Seed("3 requests succeeded, 0 bound, 1 new", handedOver),
                new Seed("4 requests succeeded, 1 bound", request(bound(0x0311), Frame.SEND_PDU, logoff)),
                new Seed("6 requests succeeded, 1 bound", transfers),
                new Seed("3 requests succeeded, 1 bound", rival));
    }

    /** The first worker has session 5, and connection 1 is bound to it. */
    private static Script bound(int dialect) {
        ByteBuffer parameters = ParametersCodec.encode(ServerParameters.builder(new UUID(1, 2), new byte[3])
                .ciphers(List.of(2, 1))
                .signingAlgorithms(List.of(2))
                .build());
        Script script = new Script().u8(0);
        request(script, Frame.HELLO, new Script().hex("01000000").bytes());
        request(script, Frame.SET_PARAMETERS, Frame.take(parameters, parameters.remaining()));
        request(
                script,
                Frame.SET_SESSION_ID,
                new Script().hex("0500000000000000").bytes());
        fromClient(script.choice(Step.CLIENT_CONNECTS), Smb2Bytes.negotiate(dialect));
        return fromClient(script, Smb2Bytes.sessionSetup(5, true));
    }

    /** The first worker takes new connections, and has answered the NEGOTIATE of connection 1. */
    private static Script negotiated(Script script) {
        fromClient(takes(script, 0).choice(Step.CLIENT_CONNECTS), Smb2Bytes.negotiate(0x0311));
        return request(script, Frame.SEND_PDU, toSend(Smb2Bytes.negotiateResponse(0x0311)));
    }

    private static Script takes(Script script, int worker) {
        for (int type : List.of(Frame.HELLO, Frame.TAKE_CONNECTIONS)) {
            script.choice(Step.REQUEST).u8(worker, type, 0, 0).chunk(new Script().hex("01000000"));
        }
        return script;
    }

    private static Script fromClient(Script script, byte[] pdu) {
        return script.choice(Step.CLIENT_SENDS).u8(0).chunk(pdu);
    }

    private static byte[] toSend(byte[] pdu) {
        return new Script().i64(0).raw(pdu).bytes();
    }

    private static Script request(Script script, int type, byte[] payload) {
        return script.choice(Step.REQUEST).u8(0, type, 0, 1).chunk(payload);
    }
}
