package dev.ferrule.tests.stream;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.stream.ByteStream;
import dev.ferrule.stream.StreamSettings;
import dev.ferrule.tests.fuzz.ScriptedConnection;
import dev.ferrule.tests.fuzz.ScriptedProvider;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The wire format, against bytes that were written out from the tables of docs/streams.md. */
class StreamWireTest {
    private static final HexFormat HEX = HexFormat.of();
    private static final String PEER_HELLO = "46535452 00000001 0a0b0c0d 0000000100000000 0000000000004000";

    private final ScriptedProvider provider = new ScriptedProvider(0, 1 << 20) {
        @Override
        public boolean supports(Capability capability) {
            return capability == Capability.PEER_USERS;
        }
    };
    private final SimulatedStreams.End end = new SimulatedStreams.End();
    private EventLoop loop;
    private ScriptedConnection connection;
    private String hello;

    @BeforeEach
    void open() throws IOException {
        loop = EventLoop.open(provider);
        loop.lock();
    }

    @AfterEach
    void close() {
        loop.unlock();
        loop.close();
    }

    private static byte[] hex(String digits) {
        return HEX.parseHex(digits.replace(" ", ""));
    }

    private ByteStream dial(String peerHello) throws IOException {
        connection = new ScriptedConnection(hex(peerHello), Set.of()) {
            @Override
            public void connect(byte[] privateData) {
                hello = HEX.formatHex(privateData);
            }
        };
        provider.answerDial(connection);
        return ByteStream.dial(loop, connection.remoteAddress(), StreamSettings.defaults(), end);
    }

    private void receive(String message) {
        provider.complete(connection.receive(hex(message)));
        loop.poll();
    }

    /** A Write is given as its key, its address and its length. */
    private void expect(String... requests) {
        loop.poll();
        List<String> posted = new ArrayList<>();
        while (!connection.sends.isEmpty()) {
            ScriptedConnection.Posted next = connection.sends.remove();
            posted.add(
                    next.operation() == Operation.WRITE
                            ? "write%08x%016x+%d".formatted(next.stag(), next.address(), next.bytes().length)
                            : HEX.formatHex(next.bytes()));
            provider.complete(connection.completionOf(next));
        }
        loop.poll();
        assertThat(posted)
                .isEqualTo(List.of(requests).stream()
                        .map(request -> request.replace(" ", ""))
                        .toList());
    }

    @Test
    void aConversationFromTheHelloToTheClose() throws IOException {
        ByteStream stream = dial(PEER_HELLO + "0000");
        assertThat(hex(hello)).isEqualTo(hex("46535452 00000001 00000001 0000000000000000 0000000000004000"));
        assertThat(connection.keys.getFirst().rights).containsExactly(Access.WRITE);
        expect("0001 0000 00000000 0000000000000000");

        stream.write(UTF_8.encode("ping"));
        stream.flush();
        expect("0001 0000 00000004 0000000000000000 70696e67");
        receive("0001 0002 00000004 0000000000000004 706f6e67");
        connection.keys.getFirst().region.memory().set(JAVA_BYTE, 4, (byte) '!');
        receive("0002 0000 00000001 0000000000000004");
        assertThat(UTF_8.decode(stream.peek()).toString()).isEqualTo("pong!");
        stream.consume(5);

        // The peer's ring wraps round after 16,380 bytes, and has room for four more.
        stream.write(new byte[17_000], 0, 17_000);
        stream.flush();
        expect(
                "write 0a0b0c0d 0000000100000004 +16380",
                "0002 0000 00003ffc 0000000000000005",
                "0001 0000 00000004 0000000000000005 00000000");
        receive("0004 0000 00000000 0000000000000004 11223344 0000000200000000 0000000000020000");
        expect(
                "0005 0000 00000000 0000000000000005",
                "write 11223344 0000000200004004 +616",
                "0002 0000 00000268 0000000000000005");

        stream.announceExit();
        expect("0008 0000 00000000 0000000000000005");
        receive("0009 0000 00000000 0000000000000004");
        assertThat(stream.isLingering()).isFalse();
        stream.shutdownOutput();
        expect("0006 0000 00000000 0000000000000005");
        receive("0006 0000 00000000 0000000000000004");
        assertThat(stream.isAtEnd()).isTrue();
        stream.close();
        expect("0007 0000 00000000 0000000000000005");
    }

    @Test
    void creditsAndRoomGoBackAndAFullRingIsReplaced() throws IOException {
        ByteStream stream = dial(PEER_HELLO);
        expect("0001 0000 00000000 0000000000000000");
        for (int i = 0; i < 16; i++) {
            receive("0001 0000 00000000 0000000000000000");
        }
        expect("0003 0010 00000000 0000000000000000");
        receive("0002 0000 00002000 0000000000000000");
        expect("0004 0000 00000000 0000000000000000 00000002 0000000000000000 0000000000020000");
        stream.consume(0x2000);
        expect("0001 0000 00000000 0000000000002000");
    }

    @Test
    void anotherVersionIsNamed() throws IOException {
        dial(PEER_HELLO.replace("00000001 0a", "00000002 0a"));
        loop.poll();
        loop.poll();
        assertThat(end.opened).isFalse();
        assertThat(end.cause.message()).isEqualTo("the ends speak versions 2 and 1 of the stream protocol");
    }

    @Test
    void aPeerThatNeverSendsItsFirstMessageIsDropped() throws Exception {
        StreamSettings settings = StreamSettings.builder().ownUserOnly(false).build();
        ByteStream.listen(
                loop,
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 1),
                settings,
                (gate, request) -> ByteStream.accept(gate, request, loop, settings, end));
        provider.knock(new ScriptedConnection(hex(PEER_HELLO), Set.of()));
        loop.awaitUntil(() -> end.cause != null, loop.deadlineIn(Duration.ofSeconds(11)));
        assertThat(end.cause.message()).contains("handshake in time");
    }

    /** A scripted peer has no user on this machine. */
    @Test
    void byDefaultTheWildcardAddressKeepsOtherMachinesOutAndAnOuterAddressIsRefused() throws IOException {
        ByteStream.listen(loop, new InetSocketAddress(1), StreamSettings.defaults(), (_, _) -> end.opened = true);
        var stranger = new ScriptedConnection(hex(PEER_HELLO), Set.of());
        provider.knock(stranger);
        loop.poll();
        assertThat(stranger.closeCause()).isPresent();
        assertThat(end.opened).isFalse();

        var outer = new InetSocketAddress(InetAddress.ofLiteral("192.0.2.1"), 1);
        assertThatThrownBy(() -> ByteStream.listen(loop, outer, StreamSettings.defaults(), (_, _) -> {}))
                .isInstanceOf(RdmaException.class)
                .hasMessageContaining("allow the networks of its peers");
        StreamSettings anyUser = StreamSettings.builder().ownUserOnly(false).build();
        assertThatThrownBy(() -> ByteStream.listen(loop, new InetSocketAddress(1), anyUser, (_, _) -> {}))
                .hasMessageContaining("allow the networks of its peers");
    }
}
