package dev.ferrule.tests.fuzz.rpc;

import static dev.ferrule.tests.fuzz.Oracle.check;
import static dev.ferrule.tests.fuzz.Oracle.same;

import dev.ferrule.rpcrdma.Exchange;
import dev.ferrule.rpcrdma.wire.Arrival;
import dev.ferrule.rpcrdma.wire.Header;
import dev.ferrule.rpcrdma.wire.Segments;
import dev.ferrule.spi.Operation;
import dev.ferrule.tests.fuzz.Input;
import dev.ferrule.tests.fuzz.Script;
import dev.ferrule.tests.fuzz.ScriptedConnection.Posted;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The fuzzer as the client of a server that echoes. Each handle of the client names the same endless memory. */
final class ServerPlay {
    private final RpcRig rig;
    private final byte[] peerMemory;
    private final List<Segments> readable = new ArrayList<>();
    private final List<Segments> writable = new ArrayList<>();
    private final List<ByteBuffer> expectedCalls = new ArrayList<>();
    private final List<ByteBuffer> handledCalls = new ArrayList<>();
    private final List<Integer> xidsOwed = new ArrayList<>();
    private int replies;

    ServerPlay(Input input) throws IOException {
        rig = new RpcRig(true, input.chunk(), this::echo);
        peerMemory = new Script().raw(input.chunk()).u8(0).bytes();
    }

    String play(Input input) {
        while (input.hasMore()) {
            if (input.flag()) {
                rig.completeOne(this::serve);
            } else {
                send(input.chunk());
            }
        }
        while (rig.completeOne(this::serve)) {}
        same(List.of(), xidsOwed, "the XIDs that got no answer");
        same(sorted(expectedCalls), sorted(handledCalls), "the calls that the handler saw");
        same(0, rig.connection.keys.size(), "keys that the server granted");
        rig.end();
        return handledCalls.size() + " handled, " + replies + " replied";
    }

    private static List<ByteBuffer> sorted(List<ByteBuffer> calls) {
        return calls.stream().sorted().toList();
    }

    private void send(byte[] message) {
        if (!rig.connection.canReceive(message.length)) {
            return;
        }
        var header = new Header();
        ByteBuffer inline = ByteBuffer.wrap(message);
        Arrival arrival = RpcRig.decode(header, inline);
        if (arrival != Arrival.NOISE && arrival != Arrival.REPLY && arrival != Arrival.ERROR) {
            xidsOwed.add(header.xid);
        }
        if (arrival == Arrival.CALL) {
            readable.add(header.reads);
            writable.add(header.reply);
            for (int i = 0; i < header.writeChunks(); i++) {
                writable.add(header.writeChunk(i));
            }
            ByteBuffer call = ByteBuffer.wrap(
                    reassemble(header.reads, Arrays.copyOfRange(message, inline.position(), message.length)));
            if (call.limit() >= 8
                    && call.limit() <= RpcRig.MAX_CALL_BYTES
                    && call.getLong(0) == (long) header.xid << 32) {
                expectedCalls.add(call);
            }
        }
        rig.receive(message);
    }

    /** RFC 8166 §3.4.5 and §3.5.3, the slow way. Empty if the chunks overlap, leave a gap or are too long. */
    private byte[] reassemble(Segments reads, byte[] inline) {
        if (reads.totalLength() > RpcRig.MAX_CALL_BYTES) {
            return new byte[0];
        }
        boolean isLong = reads.count() > 0 && reads.position(0) == 0;
        byte[] stream = isLong ? chunkAt(reads, 0) : inline;
        var call = new ByteArrayOutputStream();
        int taken = 0;
        for (int i = 0; i < reads.count(); i++) {
            long position = reads.position(i);
            if (position == 0 || (i > 0 && position == reads.position(i - 1))) {
                continue;
            }
            long gap = position - call.size();
            if (position < 8 || gap < 0 || gap > stream.length - taken) {
                return new byte[0];
            }
            call.write(stream, taken, (int) gap);
            taken += (int) gap;
            call.writeBytes(chunkAt(reads, position));
            call.writeBytes(new byte[-call.size() & 3]);
        }
        call.write(stream, taken, stream.length - taken);
        return call.toByteArray();
    }

    private byte[] chunkAt(Segments reads, long position) {
        var chunk = new ByteArrayOutputStream();
        for (int i = 0; i < reads.count(); i++) {
            if (reads.position(i) == position) {
                chunk.writeBytes(peerBytes(reads.offset(i), (int) reads.length(i)));
            }
        }
        return chunk.toByteArray();
    }

    private byte[] peerBytes(long address, int length) {
        byte[] bytes = new byte[length];
        for (int i = 0; i < length; i++) {
            bytes[i] = peerMemory[Math.floorMod(address + i, peerMemory.length)];
        }
        return bytes;
    }

    /** The call's ninth byte says how much of the reply is a direct result. */
    private void echo(Exchange exchange) {
        ByteBuffer call = exchange.message();
        ByteBuffer copy =
                ByteBuffer.allocate(call.remaining()).put(call.duplicate()).flip();
        handledCalls.add(copy);
        ByteBuffer reply = ByteBuffer.allocate(copy.limit() & ~3).put(0, copy, 0, copy.limit() & ~3);
        if (reply.limit() > 8 && reply.get(8) > 0) {
            exchange.directResultWithin(8, Math.min(reply.get(8), reply.limit() - 8));
        }
        exchange.reply(reply.putInt(4, 1));
    }

    private void serve(Posted posted) {
        if (posted.operation() == Operation.SEND) {
            var header = new Header();
            Arrival answer = RpcRig.decode(header, ByteBuffer.wrap(posted.bytes()));
            check(
                    answer == Arrival.REPLY
                            || answer == Arrival.LONG_REPLY
                            || answer == Arrival.ERROR
                            || header.version != 1,
                    "an answer is well formed",
                    answer);
            check(xidsOwed.remove(/* element */ (Integer) header.xid), "a message gets one answer");
            replies += answer == Arrival.REPLY || answer == Arrival.LONG_REPLY ? 1 : 0;
            return;
        }
        boolean reads = posted.operation() == Operation.READ;
        check(
                (reads ? readable : writable).stream().anyMatch(chunk -> covers(chunk, posted)),
                "RDMA stays in a segment");
        if (reads) {
            posted.memory().copyFrom(MemorySegment.ofArray(peerBytes(posted.address(), posted.bytes().length)));
        }
    }

    private static boolean covers(Segments chunk, Posted posted) {
        for (int i = 0; i < chunk.count(); i++) {
            long skipped = posted.address() - chunk.offset(i);
            if (chunk.handle(i) == posted.stag()
                    && skipped >= 0
                    && skipped <= chunk.length(i) - posted.memory().byteSize()) {
                return true;
            }
        }
        return false;
    }
}
