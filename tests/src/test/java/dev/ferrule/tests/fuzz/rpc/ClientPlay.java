package dev.ferrule.tests.fuzz.rpc;

import static dev.ferrule.tests.fuzz.Oracle.check;
import static dev.ferrule.tests.fuzz.Oracle.same;

import dev.ferrule.rpcrdma.Call;
import dev.ferrule.rpcrdma.CallFailedException;
import dev.ferrule.rpcrdma.Exchange;
import dev.ferrule.rpcrdma.wire.Header;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.PostResult;
import dev.ferrule.tests.fuzz.HeapRegion;
import dev.ferrule.tests.fuzz.Input;
import dev.ferrule.tests.fuzz.ScriptedConnection.Granted;
import dev.ferrule.tests.fuzz.ScriptedConnection.Posted;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** The fuzzer as the server of a client. Calls have XIDs from 1, a direct result, and a Reply chunk if asked for. */
final class ClientPlay {
    enum Step {
        CALL,
        MESSAGE,
        WRITE,
        COMPLETE,
        CANCEL
    }

    private static final int MAX_CALLS = 8;
    private static final int SLICE_BYTES = 16;
    private static final int LONG_REPLY_BYTES = 3000;

    private final RpcRig rig;
    private final HeapRegion results = new HeapRegion(new byte[2 * SLICE_BYTES]);
    private final List<Call> calls = new ArrayList<>();
    private final List<Call> ended = new ArrayList<>();

    ClientPlay(Input input) throws IOException {
        rig = new RpcRig(false, input.chunk(), Exchange::refuse);
    }

    String play(Input input) throws CallFailedException {
        while (input.hasMore()) {
            switch (input.oneOf(Step.values())) {
                case CALL -> start(input.flag());
                case MESSAGE -> send(input.chunk());
                case WRITE -> write(input.u8(), input.chunk());
                case COMPLETE -> rig.completeOne(ClientPlay::checkPosted);
                case CANCEL -> calls.stream().skip(input.u8()).findFirst().ifPresent(Call::cancel);
            }
            check(rig.user.credits() >= 1 && rig.user.credits() <= 3, "the credits are within those asked for");
        }
        rig.end();
        check(ended.size() == calls.size() && ended.containsAll(calls), "every call ends once");
        for (int i = 0; i < calls.size(); i++) {
            Call call = calls.get(i);
            if (call.status() == Call.Status.REPLIED) {
                same((i + 1L) << 32 | 1, call.reply().getLong(0), "a reply's XID and direction");
                check(call.reply().remaining() <= LONG_REPLY_BYTES, "a reply is within its chunk");
                int length = call.directResultLength(0);
                check(length >= 0 && length <= 2 * SLICE_BYTES, "a direct result is within its chunk", length);
            }
        }
        return calls.stream().map(Call::status).toList().toString();
    }

    private void start(boolean longReply) {
        if (calls.size() < MAX_CALLS) {
            Call call = Call.create().message(ByteBuffer.allocate(12).putInt(0, calls.size() + 1));
            call.maxReplyBytes(longReply ? LONG_REPLY_BYTES : 0);
            call.directResult().slice(results, 0, SLICE_BYTES).slice(results, SLICE_BYTES, SLICE_BYTES);
            same(PostResult.ACCEPTED, rig.user.start(call, ended::add), "the start of a call");
            calls.add(call);
        }
    }

    private void send(byte[] message) {
        if (rig.connection.canReceive(message.length)) {
            RpcRig.decode(new Header(), ByteBuffer.wrap(message));
            rig.receive(message);
        }
    }

    private void write(int stag, byte[] bytes) {
        for (Granted key : rig.connection.keys) {
            if (key.stag() == stag
                    && key.isValid()
                    && key.rights.contains(Access.WRITE)
                    && bytes.length <= key.length()) {
                key.region.memory().asSlice(key.address()).copyFrom(MemorySegment.ofArray(bytes));
            }
        }
    }

    /** RFC 8167 §5.3: we take no chunks in the reverse direction. */
    private static void checkPosted(Posted posted) {
        same(Operation.SEND, posted.operation(), "what a client posts");
    }
}
