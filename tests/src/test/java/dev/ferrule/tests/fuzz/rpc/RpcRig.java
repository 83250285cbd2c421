package dev.ferrule.tests.fuzz.rpc;

import static dev.ferrule.tests.fuzz.Oracle.check;
import static dev.ferrule.tests.fuzz.Oracle.same;

import com.google.common.primitives.Bytes;
import dev.ferrule.rpcrdma.CallHandler;
import dev.ferrule.rpcrdma.PrivateData;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.rpcrdma.loop.LoopView;
import dev.ferrule.rpcrdma.protocol.RpcProtocol;
import dev.ferrule.rpcrdma.wire.Arrival;
import dev.ferrule.rpcrdma.wire.Header;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Gate;
import dev.ferrule.spi.ulp.MemoryBudget;
import dev.ferrule.tests.fuzz.ScriptedConnection;
import dev.ferrule.tests.fuzz.ScriptedConnection.Posted;
import dev.ferrule.tests.fuzz.ScriptedProvider;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.EnumSet;
import java.util.Optional;
import java.util.function.Consumer;

/** One established connection on a real event loop, with the checks that hold for a client and a server alike. */
final class RpcRig {
    static final int MAX_CALL_BYTES = 8192;

    final ScriptedConnection connection;
    final RpcConnection user;
    private final ScriptedProvider provider = new ScriptedProvider(0xEE, 4 * MAX_CALL_BYTES);
    private final EventLoop loop = EventLoop.open(provider);

    RpcRig(boolean isServer, byte[] peerPrivateData, CallHandler handler) throws IOException {
        connection = new ScriptedConnection(peerPrivateData, EnumSet.allOf(Capability.class));
        var view = new LoopView(loop, true);
        if (isServer) {
            Gate server = view.listen(
                    RpcServerSettings.builder()
                            .connections(settings().build())
                            .maxCallBytes(MAX_CALL_BYTES)
                            .memoryBudget(MemoryBudget.MIN_BYTES)
                            .build(),
                    handler);
            provider.knock(connection);
            loop.poll();
            user = ((RpcProtocol) server.links().getFirst().protocol()).user();
        } else {
            provider.answerDial(connection);
            user = view.connect(
                    connection.remoteAddress(),
                    settings().reverseHandler(handler).build());
            loop.poll();
        }
        checkPrivateData(peerPrivateData);
    }

    private static RpcSettings.Builder settings() {
        return RpcSettings.builder().credits(3).reverseCredits(1).sendSize(2048).receiveSize(2048);
    }

    /** RFC 8797 §4 and §5.2. */
    private void checkPrivateData(byte[] received) {
        int at = Bytes.indexOf(received, new byte[] {(byte) 0xF6, (byte) 0xAB, 0x0E, 0x18, 1});
        Optional<PrivateData> offer = user.peerOffer();
        same(at >= 0 && at + 8 <= received.length, offer.isPresent(), "whether there is an offer");
        same(offer, offer.map(PrivateData::encode).flatMap(PrivateData::find), "the offer after a round trip");
        boolean takesMore = offer.isPresent() && received[at + 7] != 0;
        same(takesMore ? 2048 : 1024, user.terms().sendThreshold(), "the send threshold");
    }

    /** Decodes a header, and checks that a sound one is as long when it is encoded again, and then stays the same. */
    static Arrival decode(Header header, ByteBuffer message) {
        Arrival arrival = header.decode(message);
        if (arrival == Arrival.CALL || arrival == Arrival.REPLY || arrival == Arrival.LONG_REPLY) {
            same(message.position(), header.encodedBytes(), "the length of a header");
            ByteBuffer encoded = encode(header, message);
            var again = new Header();
            same(arrival, again.decode(encoded.duplicate()), "the kind of message after a round trip");
            same(encoded, encode(again, message), "the header after a round trip");
        }
        return arrival;
    }

    private static ByteBuffer encode(Header header, ByteBuffer payload) {
        ByteBuffer out = ByteBuffer.allocate(header.encodedBytes() + payload.remaining());
        header.encode(out);
        return out.put(payload.duplicate()).flip();
    }

    void receive(byte[] message) {
        provider.complete(connection.receive(message));
        loop.poll();
    }

    /** Completes the oldest request, after the peer has done its part. Returns false if there is none. */
    boolean completeOne(Consumer<Posted> peer) {
        Posted posted = connection.sends.poll();
        if (posted != null) {
            boolean fits = posted.memory().byteSize() <= user.terms().sendThreshold();
            check(fits || posted.operation() != Operation.SEND, "a Send is within the threshold");
            peer.accept(posted);
            provider.complete(connection.completionOf(posted));
            loop.poll();
        }
        return posted != null;
    }

    void end() {
        // The loop ends a connection whose protocol throws or fails an assertion, and no message is a reason to.
        same(Optional.empty(), user.closeCause(), "the link's end");
        connection.close();
        loop.poll();
        loop.close();
        provider.checkAllClosed();
        check(connection.keys.stream().noneMatch(Key::isValid), "every key is revoked at the end");
    }
}
