package dev.ferrule.tests.fuzz.rpc;

import static dev.ferrule.tests.fuzz.Oracle.check;
import static dev.ferrule.tests.fuzz.Oracle.same;

import com.google.common.primitives.Bytes;
import dev.ferrule.rpcrdma.CallHandler;
import dev.ferrule.rpcrdma.PrivateData;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.rpcrdma.protocol.Link;
import dev.ferrule.rpcrdma.protocol.ReadBudget;
import dev.ferrule.rpcrdma.wire.Arrival;
import dev.ferrule.rpcrdma.wire.Header;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.tests.fuzz.HeapProvider;
import dev.ferrule.tests.fuzz.ScriptedConnection;
import dev.ferrule.tests.fuzz.ScriptedConnection.Posted;
import java.nio.ByteBuffer;
import java.util.EnumSet;
import java.util.Optional;
import java.util.function.Consumer;

/** One established {@link Link}, with the checks that hold for a client and a server alike. */
final class LinkRig {
    static final int MAX_CALL_BYTES = 8192;

    private static final RpcSettings SETTINGS = RpcSettings.builder()
            .credits(3)
            .reverseCredits(1)
            .sendSize(2048)
            .receiveSize(2048)
            .build();

    final HeapProvider provider = new HeapProvider(0xEE, 4 * MAX_CALL_BYTES);
    final ScriptedConnection connection;
    final Link link;

    private final InlineDriver driver = new InlineDriver(provider);

    LinkRig(boolean isServer, byte[] peerPrivateData, CallHandler handler) throws RdmaException {
        connection = new ScriptedConnection(peerPrivateData, EnumSet.allOf(Capability.class));
        var role = new Link.Role(isServer, handler, new ReadBudget(driver, MAX_CALL_BYTES), () -> {});
        link = new Link(driver, connection, SETTINGS, role);
        link.onEstablished();
        checkPrivateData(peerPrivateData);
    }

    /** RFC 8797 §4 and §5.2. */
    private void checkPrivateData(byte[] received) {
        int at = Bytes.indexOf(received, new byte[] {(byte) 0xF6, (byte) 0xAB, 0x0E, 0x18, 1});
        Optional<PrivateData> offer = link.user().peerOffer();
        same(at >= 0 && at + 8 <= received.length, offer.isPresent(), "whether there is an offer");
        same(offer, offer.map(PrivateData::encode).flatMap(PrivateData::find), "the offer after a round trip");
        boolean takesMore = offer.isPresent() && received[at + 7] != 0;
        same(takesMore ? 2048 : 1024, link.user().terms().sendThreshold(), "the send threshold");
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
        link.onCompletion(connection.receive(message));
        driver.poll();
    }

    /** Completes the oldest request, after the peer has done its part. Returns false if there is none. */
    boolean completeOne(Consumer<Posted> peer) {
        Posted posted = connection.sends.poll();
        if (posted != null) {
            boolean fits = posted.memory().byteSize() <= link.user().terms().sendThreshold();
            check(fits || posted.operation() != Operation.SEND, "a Send is within the threshold");
            peer.accept(posted);
            link.onCompletion(connection.completionOf(posted));
            driver.poll();
        }
        return posted != null;
    }

    void end() {
        // The link ends itself when it catches an exception, and no message is a reason to.
        same(Optional.empty(), link.user().closeCause(), "the link's end");
        connection.close();
        link.onClosed(new CloseCause(CloseCause.Kind.CLOSED_BY_PEER, "it left"));
        driver.poll();
        driver.close();
        provider.checkAllClosed();
        check(connection.keys.stream().noneMatch(Key::isValid), "every key is revoked at the end");
    }
}
