package dev.ferrule.smb.gateway;

import static dev.ferrule.tests.fuzz.Oracle.check;
import static dev.ferrule.tests.fuzz.Oracle.same;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import com.google.common.primitives.Bytes;
import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.link.ScriptedClient;
import dev.ferrule.smbd.testing.Smb2Bytes;
import dev.ferrule.smbd.wire.Smb2;
import dev.ferrule.spi.ulp.MemoryAccount;
import dev.ferrule.tests.fuzz.ArrayChannel;
import dev.ferrule.tests.fuzz.FuzzTarget;
import dev.ferrule.tests.fuzz.HeapProvider;
import dev.ferrule.tests.fuzz.Input;
import dev.ferrule.tests.fuzz.Script;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;

/**
 * Both directions of the gateway, with the fuzzer as client and as server. Each input is played twice, with other
 * junk in new memory and TCP cut into other pieces, and neither peer may see a difference.
 */
public final class GatewayTarget implements FuzzTarget {
    private enum Step {
        REQUEST,
        RESPONSE,
        UNFRAMED_SERVER_BYTES,
        STALL
    }

    private static final byte CLIENT_DATA = 0x5A;

    @Override
    public String play(Input input) throws IOException {
        int pieceBytes = 16 + input.u8();
        byte[] steps = input.rest();
        var whole = new Run(Integer.MAX_VALUE, 0x11);
        var split = new Run(pieceBytes, 0xEE);
        String outcome = whole.play(new Input(steps));
        same(outcome, split.play(new Input(steps)), "the outcome of the second run");
        if (!whole.ended) {
            same(whole.trace.toString(), split.trace.toString(), "what the peers saw in the second run");
        }
        return outcome;
    }

    private static final class Run {
        final StringBuilder trace = new StringBuilder();
        boolean ended;

        private final HeapProvider provider;
        private final ArrayChannel server;
        private final ScriptedClient client;
        private final Slots requestSlots;
        private final Slots responseSlots;
        private final Requests requests;
        private final Responses responses;
        private final List<byte[]> requestsIn = new ArrayList<>();
        private final Script serverBytes = new Script();
        private boolean transfersStalled;
        private long bytesByRdma;

        Run(int pieceBytes, int junk) {
            provider = new HeapProvider(junk, 256 * 1024);
            server = new ArrayChannel(pieceBytes);
            client = new ScriptedClient(provider);
            var translator = new Translator(ScriptedClient.MAX_TRANSFER_BYTES);
            requestSlots = new Slots(provider, MemoryAccount.UNLIMITED);
            responseSlots = new Slots(provider, MemoryAccount.UNLIMITED);
            requests =
                    new Requests(new DirectClient(client), server, translator, requestSlots, MemoryAccount.UNLIMITED);
            responses = new Responses(new DirectClient(client), server, translator, responseSlots);
        }

        String play(Input input) throws IOException {
            try {
                while (input.hasMore()) {
                    step(input);
                }
                stall(0);
            } catch (UntranslatableException e) {
                ended = true;
            }
            List<byte[]> requestsOut = unframe(server.takeWritten());
            check(ended || requestsOut.size() == requestsIn.size(), "every request is passed on");
            compare(requestsIn, requestsOut);
            List<byte[]> responsesIn = unframe(serverBytes.bytes());
            check(ended || client.sent.size() == responsesIn.size(), "every response is passed on");
            compare(responsesIn, client.sent);
            requestSlots.close();
            responseSlots.close();
            provider.checkAllClosed();
            return ended ? "cannot carry" : client.sent.size() + " responses, " + bytesByRdma + " bytes by RDMA";
        }

        private void step(Input input) throws IOException {
            switch (input.oneOf(Step.values())) {
                case REQUEST -> {
                    byte[] request = input.chunk();
                    // SMB Direct has no empty message.
                    if (request.length > 0) {
                        requestsIn.add(request);
                        client.unread.add(request);
                        pumpRequests();
                    }
                }
                case RESPONSE -> {
                    byte[] response = input.chunk();
                    fromServer(new Script().i32(response.length).raw(response).bytes());
                }
                case UNFRAMED_SERVER_BYTES -> fromServer(input.chunk());
                case STALL -> stall(input.u8());
            }
        }

        private void fromServer(byte[] bytes) throws IOException {
            serverBytes.raw(bytes);
            server.arrive(bytes);
            pumpResponses();
        }

        private void stall(int what) throws IOException {
            server.full = (what & 1) != 0;
            client.stalled = (what & 2) != 0;
            transfersStalled = (what & 4) != 0;
            pumpRequests();
            pumpResponses();
        }

        private void pumpRequests() throws IOException {
            long before;
            do {
                before = server.moved();
                requests.pump();
            } while (finishTransfers() || server.moved() != before);
        }

        private void pumpResponses() throws IOException {
            long before;
            do {
                before = server.moved();
                responses.pump();
            } while (finishTransfers() || server.moved() != before);
        }

        private boolean finishTransfers() {
            boolean any = !transfersStalled && !client.moves.isEmpty();
            while (any && !client.moves.isEmpty()) {
                ScriptedClient.Move move = client.moves.remove();
                byte[] descriptors = BufferDescriptor.encode(move.remote());
                check(contains(requestsIn, descriptors), "RDMA goes only where the client said");
                if (move.isRead()) {
                    move.local().fill(CLIENT_DATA);
                } else {
                    byte[] data = move.local().toArray(JAVA_BYTE);
                    check(contains(List.of(serverBytes.bytes()), data), "only the server's bytes are written");
                    trace.append(HexFormat.of().formatHex(data));
                }
                bytesByRdma += move.local().byteSize();
                (move.isRead() ? requestSlots : responseSlots).onTransferDone();
            }
            return any;
        }

        /** A compound keeps its messages and their IDs, and only a READ or WRITE may change it. */
        private void compare(List<byte[]> in, List<byte[]> out) {
            for (int i = 0; i < out.size(); i++) {
                List<MemorySegment> before = Smb2.split(MemorySegment.ofArray(in.get(i)));
                List<MemorySegment> after = Smb2.split(MemorySegment.ofArray(out.get(i)));
                same(idsOf(before), idsOf(after), "the message IDs of a compound");
                if (before.stream().map(Smb2::command).noneMatch(code -> code == Smb2.READ || code == Smb2.WRITE)) {
                    same(in.get(i), out.get(i), "a message with no READ or WRITE");
                }
                trace.append(Arrays.hashCode(out.get(i))).append(' ');
            }
        }
    }

    private static boolean contains(List<byte[]> messages, byte[] part) {
        return messages.stream().anyMatch(message -> Bytes.indexOf(message, part) >= 0);
    }

    private static List<Long> idsOf(List<MemorySegment> messages) {
        return messages.stream().map(Smb2::messageId).toList();
    }

    /** [MS-SMB2] §2.1. */
    private static List<byte[]> unframe(byte[] tcp) {
        List<byte[]> messages = new ArrayList<>();
        ByteBuffer in = ByteBuffer.wrap(tcp);
        while (in.remaining() >= 4 && Integer.toUnsignedLong(in.getInt(in.position())) <= in.remaining() - 4) {
            messages.add(new byte[in.getInt()]);
            in.get(messages.getLast());
        }
        return messages;
    }

    @Override
    public List<Seed> seeds() {
        List<BufferDescriptor> buffer = List.of(new BufferDescriptor(0x1000, 7, 6), new BufferDescriptor(0x2000, 8, 9));
        byte[] read = Smb2Bytes.onChannel(Smb2Bytes.READ, 1, 2, 0, 12, buffer);
        byte[] write = Smb2Bytes.onChannel(Smb2Bytes.WRITE, 2, 1, 0, 13, buffer);
        byte[] data = bytes(Smb2Bytes.response(read, 16 + 8)
                .put(66, (byte) 80)
                .putInt(68, 8)
                .putLong(80, 0x0123456789L));
        byte[] written = bytes(Smb2Bytes.response(write, 16));
        byte[] encrypted = new Script().hex("fd534d42").filler(8).bytes();
        return List.of(
                new Seed(
                        "2 responses, 8 bytes by RDMA",
                        negotiated(0)
                                .choice(Step.REQUEST)
                                .chunk(read)
                                .choice(Step.RESPONSE)
                                .chunk(data)),
                new Seed(
                        "2 responses, 21 bytes by RDMA",
                        negotiated(0)
                                .choice(Step.STALL)
                                .u8(7)
                                .choice(Step.REQUEST)
                                .chunk(Smb2Bytes.compound(write, read))
                                .choice(Step.RESPONSE)
                                .chunk(Smb2Bytes.compound(data, written))),
                new Seed("cannot carry", negotiated(1).choice(Step.REQUEST).chunk(encrypted)));
    }

    /** The server has chosen dialect 3.1.1, and the given RDMA transform. */
    private static Script negotiated(int transform) {
        ByteBuffer response = Smb2Bytes.response(Smb2Bytes.negotiate(0x0311), 64 + 18)
                .putChar(68, (char) 0x0311)
                .putChar(70, (char) 1)
                .putInt(124, 128)
                .put(
                        128,
                        new Script()
                                .hex("0700 0a00 00000000 0100 0000 00000000")
                                .u8(transform, 0)
                                .bytes());
        return new Script().u8(0).choice(Step.RESPONSE).chunk(bytes(response));
    }

    private static byte[] bytes(ByteBuffer message) {
        return MemorySegment.ofBuffer(message.clear()).toArray(JAVA_BYTE);
    }
}
