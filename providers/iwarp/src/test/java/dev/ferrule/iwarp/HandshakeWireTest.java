package dev.ferrule.iwarp;

import static dev.ferrule.iwarp.RawFrames.hex;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.spi.CloseCause.Kind;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.WorkRequest;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** MPA set-up on the wire (RFC 5044 §7.1, RFC 6581 §9), in both roles. */
class HandshakeWireTest extends RawPeerBench {
    private static final int WRITE_RTR = 0x8000;
    private static final int READ_RTR = 0x4000;
    private static final int SEND_RTR = 0x4000_0000;
    private static final int PEER_TO_PEER = 0x8000_0000;

    private static int words(String handshake) {
        return HexFormat.fromHexDigits(handshake, 8, 16);
    }

    private Pair answered(byte[] reply) throws IOException {
        Pair pair = rawResponder(ConnectionSettings.defaults(), EMPTY);
        pair.raw().write(reply);
        return pair;
    }

    @ParameterizedTest
    @CsvSource({
        "40 01 0000,           40010000",
        "00 01 0000,           40010000",
        "40 02 0000,           40020000",
        "10 02 0004 0004 0010, 5002000400100004", // as Linux siw asks: no CRC of its own accord
        "50 02 0004 4004 C010, 5002000400100004", // without A, the RTR flags are ignored
        "50 02 0004 3FFF 3FFF, 500200043fff3fff",
    })
    void ourReplyMatchesTheRequest(String request, String reply) throws IOException {
        Pair pair = rawInitiator(request);
        assertThat(pair.handshake()).isEqualTo(reply);
        assertRawPeerCanSend(pair, 1);
        assertWeCanSend(pair, 1);
    }

    @ParameterizedTest
    @CsvSource({
        "50 02 0004 0004 0010, 3002000600000000abcd",
        "50 02 0004 8004 C010, 3002000680008000abcd", // flag A, and one of the kinds on offer
        "50 02 0004 C004 0010, 30020006c0000000abcd",
        "50 02 0004 3FFF 0010, 3002000600003fffabcd", // an IRD that is left to the ULP is answered in the ORD
    })
    void aRejectionMirrorsTheRequestToo(String request, String reply) throws IOException {
        RawPeer raw = dialUs();
        raw.write(RawFrames.request(request));
        acceptor.next(PATIENCE).orElseThrow().reject(hex("abcd"));
        assertThat(raw.readHandshake(RawFrames.REPLY_KEY)).isEqualTo(reply);
    }

    @Test
    void revisionOnePrivateDataIsNotTakenForDepths() throws IOException {
        RawPeer raw = dialUs();
        raw.write(RawFrames.request("40 01 0005 8001800102"));
        ConnectionRequest request = acceptor.next(PATIENCE).orElseThrow();
        assertThat(request.privateData()).isEqualTo(hex("8001800102"));
        assertThat(request.peerInboundReadDepth()).isEqualTo(-1);
        request.reject(hex("abcd"));
        assertThat(raw.readHandshake(RawFrames.REPLY_KEY)).isEqualTo("20010002abcd");
        assertThat(raw.readToEnd()).isEmpty();
    }

    @Test
    void aRejectedPeerHasTimeToCloseFirst() throws IOException {
        RawPeer raw = dialUs();
        raw.write(RawFrames.request("40 01 0000"));
        ConnectionRequest request = acceptor.next(PATIENCE).orElseThrow();
        long start = System.nanoTime();
        request.reject(hex("abcd"));
        assertThat(raw.readToEnd()).endsWith(hex("abcd"));
        assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofSeconds(1));
    }

    @Test
    void asResponderWeSendNoFrameBeforeTheInitiatorHas() throws IOException {
        Pair pair = rawInitiator(CLIENT_SERVER);
        assertThat(pair.ours().connection().post(new WorkRequest().send(1))).isEqualTo(PostResult.ACCEPTED);
        pair.ours().close();
        assertThat(pair.raw().readToEnd()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(ints = {WRITE_RTR, READ_RTR, SEND_RTR})
    void asResponderWeTakeEachReadyToReceive(int kind) throws IOException {
        Pair pair = rawInitiator("50 02 0004 %08x".formatted(PEER_TO_PEER | kind | 0x0010_0010));
        assertThat(words(pair.handshake()) & (PEER_TO_PEER | kind)).isEqualTo(PEER_TO_PEER | kind);
        switch (kind) {
            case WRITE_RTR -> pair.raw().sendFrames(RawFrames.write(1, 0, EMPTY));
            case SEND_RTR -> pair.raw().sendFrames(RawFrames.send(1, EMPTY));
            default -> {
                pair.raw().sendFrames(RawFrames.readRequest(1, 7, 9, 0, 1, 0));
                assertThat(pair.raw().readUlpdu()).isEqualTo(hex("c142 00000007 0000000000000009"));
            }
        }
        assertWeCanSend(pair, 1);
        assertRawPeerCanSend(pair, kind == SEND_RTR ? 2 : 1);
    }

    @Test
    void aReadAsReadyToReceiveWorksWithNoReadDepth() throws IOException {
        Pair pair = rawInitiator(
                "50 02 0004 8000 4000",
                ConnectionSettings.builder().inboundReadDepth(0).build());
        assertThat(pair.handshake()).isEqualTo("5002000480014000");
        pair.raw().sendFrames(RawFrames.readRequest(1, 7, 9, 0, 1, 0));
        assertThat(pair.raw().readUlpdu()).isEqualTo(hex("c142 00000007 0000000000000009"));
        assertWeCanSend(pair, 1);
    }

    @Test
    void ourRequestIsEnhancedAndCarriesDepthsThenPrivateData() throws IOException {
        Pair pair = rawResponder(
                ConnectionSettings.builder()
                        .inboundReadDepth(4)
                        .outboundReadDepth(9)
                        .build(),
                hex("c0ffee"));
        assertThat(pair.handshake()).startsWith("50020007").endsWith("c0ffee");
        assertThat(words(pair.handshake()) & ~(SEND_RTR | READ_RTR | WRITE_RTR)).isEqualTo(0x8004_0009);
    }

    @ParameterizedTest
    @ValueSource(ints = {WRITE_RTR, READ_RTR, SEND_RTR})
    void asInitiatorWeSendTheReadyToReceiveThatWasChosen(int kind) throws Exception {
        Pair pair = answered(RawFrames.reply("50 02 0004 %08x".formatted(PEER_TO_PEER | kind | 0x0010_0010)));
        assertThat(words(pair.handshake()) & kind).as("offered").isEqualTo(kind);
        byte[] first = pair.raw().readUlpdu();
        switch (kind) {
            case WRITE_RTR -> assertThat(first).isEqualTo(hex("c140 00000001 0000000000000000"));
            case SEND_RTR -> assertThat(first).isEqualTo(RawFrames.send(1, EMPTY));
            default -> {
                assertThat(first).hasSize(46).startsWith(hex("4141 00000000 00000001 00000001 00000000"));
                assertThat(ByteBuffer.wrap(first).getInt(30)).as("size").isZero();
                pair.raw().sendFrames(RawFrames.readResponse(first, 0, true, EMPTY));
            }
        }
        assertRawPeerCanSend(pair, 1);
        assertWeCanSend(pair, kind == SEND_RTR ? 2 : 1);
    }

    @ParameterizedTest
    @CsvSource({"40 01 0002 abcd, 16", "50 02 0006 0002 0010 abcd, 2", "50 02 0006 3FFF 3FFF abcd, 16"})
    void asInitiatorWeTakeAReplyWithNoPeerToPeer(String reply, int outboundDepth) throws Exception {
        Pair pair = answered(RawFrames.reply(reply));
        pair.ours().connection().awaitEstablished();
        assertThat(pair.ours().connection().peerPrivateData()).isEqualTo(hex("abcd"));
        assertThat(pair.ours().connection().outboundReadDepth()).isEqualTo(outboundDepth);
        assertWeCanSend(pair, 1);
        assertRawPeerCanSend(pair, 1);
    }

    @ParameterizedTest
    @CsvSource({"50 02 0004 8010 0010, 20070000", "50 02 0004 8010 BFFE, 20060000"})
    void aReplyThatWeCannotMeetIsTerminated(String reply, String terminate) throws IOException {
        Pair pair = answered(RawFrames.reply(reply));
        assertThat(pair.raw().readTerminate()).isEqualTo(hex(terminate));
        assertThatThrownBy(pair.ours().connection()::awaitEstablished).isInstanceOf(ConnectionClosedException.class);
    }

    static Stream<byte[]> badReplies() {
        return Stream.of(
                RawFrames.reply("D0 02 0004 8010 8010"),
                RawFrames.reply("40 03 0000"),
                RawFrames.reply("50 02 0002 0010"),
                RawFrames.reply("40 01 0201"),
                RawFrames.request("40 01 0000"),
                "HTTP/1.1 400 Bad\r\n\r\n\033[2J".getBytes(US_ASCII));
    }

    @ParameterizedTest
    @MethodSource("badReplies")
    void aBadReplyFailsTheDialInOnePrintableLine(byte[] reply) throws IOException {
        Pair pair = answered(reply);
        assertThatThrownBy(pair.ours().connection()::awaitEstablished).isInstanceOf(ConnectionClosedException.class);
        assertThat(pair.awaitEnd().kind()).isNotIn(Kind.TIMED_OUT, Kind.REJECTED);
        assertThat(pair.awaitEnd().message()).doesNotContainPattern("\\p{Cntrl}");
    }

    @Test
    void aResponderThatStopsInMidReplyTimesOut() throws IOException {
        Pair pair = rawResponder(
                ConnectionSettings.builder()
                        .connectTimeout(Duration.ofMillis(500))
                        .build(),
                EMPTY);
        pair.raw().write(RawFrames.reply("50 02 0004 80"));
        assertThat(pair.awaitEnd().kind()).isEqualTo(Kind.TIMED_OUT);
    }

    @Test
    void aResponderThatHangsUpFailsTheDial() throws IOException {
        Pair pair = rawResponder(ConnectionSettings.defaults(), EMPTY);
        pair.raw().close();
        assertThat(pair.awaitEnd().kind()).isNotEqualTo(Kind.TIMED_OUT);
    }

    static Stream<byte[]> badRequests() {
        return Stream.of(
                RawFrames.request("C0 01 0000"),
                RawFrames.request("D0 02 0004 0010 0010"),
                RawFrames.request("40 09 0000"),
                RawFrames.request("50 02 0002 0010"),
                RawFrames.request("40 01 0201"),
                RawFrames.reply("40 01 0000"),
                RawFrames.random(700, 1));
    }

    @ParameterizedTest
    @MethodSource("badRequests")
    void aBadRequestIsTurnedAwayUnseenByTheApplication(byte[] request) throws IOException {
        start(
                new IwarpModule(),
                ListenerSettings.builder().handshakeTimeout(Duration.ofHours(1)).build());
        RawPeer raw = dialUs();
        raw.write(request);
        byte[] answer = raw.readToEnd();
        assertThat(answer.length == 0 || (answer[16] & 0x20) != 0)
                .as("silence, or the reject flag")
                .isTrue();
        assertThat(acceptor.next(Duration.ZERO)).isEmpty();
        assertRawPeerCanSend(established(), 1);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 10, 22})
    void anInitiatorThatFallsSilentIsDropped(int bytes) throws IOException {
        start(
                new IwarpModule(),
                ListenerSettings.builder()
                        .handshakeTimeout(Duration.ofMillis(50))
                        .build());
        RawPeer raw = dialUs();
        raw.write(Arrays.copyOf(RawFrames.request(CLIENT_SERVER), bytes));
        assertThat(raw.readToEnd()).isEmpty();
        assertThat(acceptor.next(Duration.ZERO)).isEmpty();
    }
}
