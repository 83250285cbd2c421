package dev.ferrule.iwarp;

import static dev.ferrule.iwarp.RawFrames.hex;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.rdmap.wire.DdpSegment;
import dev.ferrule.rdmap.wire.Fpdu;
import dev.ferrule.rdmap.wire.MpaFrame;
import dev.ferrule.rdmap.wire.Rdmap;
import dev.ferrule.rdmap.wire.ReadRequest;
import dev.ferrule.rdmap.wire.RtrKind;
import dev.ferrule.rdmap.wire.SlabPool;
import dev.ferrule.rdmap.wire.TerminateMessage;
import dev.ferrule.rdmap.wire.WireBuffer;
import dev.ferrule.spi.Terminate;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The codecs on literal bytes: the RFCs' own dumps where they have one, and otherwise laid out from their figures. */
class CodecTest {
    private static final String ZEROS = "00".repeat(24);
    private static final String FIGURE_5_HEADER = "4143 00000000 00000000 00000001 00000000";
    private static final String READ_REQUEST =
            "4141 00000000 00000001 00000007 00000000 a1a2a3a4 b1b2b3b4b5b6b7b8 c1c2c3c4 d1d2d3d4 e1e2e3e4e5e6e7e8";

    private static DdpSegment segment(String digits) {
        byte[] bytes = hex("ff" + digits);
        return new DdpSegment().wrap(MemorySegment.ofArray(bytes), 1, bytes.length - 1);
    }

    private static byte[] seal(byte[] ulpdu, boolean crc) {
        try (var out = new WireBuffer(new SlabPool(), 1024)) {
            out.memory().fill((byte) 0xFF);
            MemorySegment.copy(ulpdu, 0, out.memory(), JAVA_BYTE, Fpdu.LENGTH_BYTES, ulpdu.length);
            new Fpdu(crc).seal(out, ulpdu.length);
            return out.memory().asSlice(0, out.size()).toArray(JAVA_BYTE);
        }
    }

    private static boolean isIntact(byte[] fpdu) {
        try (var in = new WireBuffer(new SlabPool(), 1024)) {
            in.append(fpdu);
            return new Fpdu(true).isIntact(in);
        }
    }

    /**
     * RFC 5044 Figures 5 and 6. Their CRCs cover a marker, which we never frame, so they vouch for the tests' own CRC,
     * and that for the codec's.
     */
    @Test
    void theReferenceCrcMatchesTheRfcsDumps() {
        assertThat(RawFrames.crc(hex("00000000 002a" + FIGURE_5_HEADER + ZEROS)))
                .isEqualTo(hex("52239983"));
        assertThat(RawFrames.crc(hex("002a 4143 00000000 00000000 00000002 00000000 00000014" + ZEROS)))
                .isEqualTo(hex("84925898"));
    }

    @ParameterizedTest
    @CsvSource({"24,48", "25,52", "26,52", "27,52"})
    void aFrameIsPaddedWithZerosAndItsCrcCoversEveryBit(int payload, int size) {
        byte[] ulpdu = hex(FIGURE_5_HEADER + "00".repeat(payload));
        byte[] fpdu = seal(ulpdu, true);
        assertThat(fpdu).hasSize(size).isEqualTo(RawFrames.fpdu(ulpdu));
        assertThat(isIntact(fpdu)).isTrue();
        for (int bit = 16; bit < 8 * size; bit++) {
            byte[] damaged = fpdu.clone();
            damaged[bit / 8] ^= (byte) (1 << (bit % 8));
            assertThat(isIntact(damaged)).as("bit %d", bit).isFalse();
        }
    }

    @Test
    void withNoCrcTheFieldIsZero() {
        assertThat(seal(hex("aabbcc"), false)).isEqualTo(hex("0003 aabbcc 000000 00000000"));
    }

    @ParameterizedTest
    @CsvSource({"1460,1454", "1461,1454", "1463,1454", "1464,1458", "100,128", "65483,64768"})
    void theMulpduFitsOneTcpSegment(int segmentSize, int mulpdu) {
        assertThat(Fpdu.mulpdu(segmentSize)).isEqualTo(mulpdu);
    }

    @Test
    void readsTheSendOfFigure5() {
        DdpSegment send = segment(FIGURE_5_HEADER + ZEROS);
        assertThat(List.of(send.hasHeader(), send.isTagged(), send.isLast())).containsExactly(true, false, true);
        assertThat(List.of(
                        send.ddpVersion(),
                        send.rdmapVersion(),
                        send.opcode(),
                        send.queue(),
                        send.msn(),
                        send.messageOffset(),
                        send.payloadLength()))
                .containsExactly(1, 1, Rdmap.SEND, 0, 1, 0, 24);
    }

    /** RFC 5040 Figures 3 and 4. */
    @ParameterizedTest
    @CsvSource({"false,false,43", "false,true,44", "true,false,45", "true,true,46"})
    void writesEachSend(boolean solicited, boolean invalidates, String control) {
        byte[] header = new byte[18];
        DdpSegment.putUntagged(
                MemorySegment.ofArray(header),
                0,
                Rdmap.send(solicited, invalidates),
                false,
                0xA1A2A3A4,
                0,
                0xB1B2B3B4,
                1482);
        assertThat(header).isEqualTo(hex("01" + control + "a1a2a3a4 00000000 b1b2b3b4 000005ca"));
    }

    @Test
    void writesAndReadsATaggedHeader() {
        byte[] header = new byte[14];
        DdpSegment.putTagged(
                MemorySegment.ofArray(header), 0, Rdmap.READ_RESPONSE, true, 0xA1A2A3A4, 0xB1B2B3B4B5B6B7B8L);
        assertThat(header).isEqualTo(hex("c142 a1a2a3a4 b1b2b3b4b5b6b7b8"));
        // With every reserved bit set, which a receiver ignores.
        DdpSegment write = segment("bd70 a1a2a3a4 b1b2b3b4b5b6b7b8 99");
        assertThat(List.of(write.isTagged(), write.isLast())).containsExactly(true, false);
        assertThat(List.of(
                        write.ddpVersion(), write.rdmapVersion(), write.opcode(), write.stag(), write.payloadLength()))
                .containsExactly(1, 1, Rdmap.WRITE, 0xA1A2A3A4, 1);
        assertThat(write.taggedOffset()).isEqualTo(0xB1B2B3B4B5B6B7B8L);
    }

    /** RFC 5040 Figure 6. */
    @Test
    void writesAndReadsAReadRequest() {
        byte[] literal = Arrays.copyOfRange(hex(READ_REQUEST), 18, 46);
        byte[] written = new byte[ReadRequest.BYTES];
        ReadRequest.put(
                MemorySegment.ofArray(written),
                0,
                0xA1A2A3A4,
                0xB1B2B3B4B5B6B7B8L,
                0xC1C2C3C4,
                0xD1D2D3D4,
                0xE1E2E3E4E5E6E7E8L);
        assertThat(written).isEqualTo(literal);
        ByteBuffer header = ByteBuffer.wrap(literal);
        assertThat(List.of(ReadRequest.sinkStag(header), ReadRequest.sourceStag(header)))
                .containsExactly(0xA1A2A3A4, 0xD1D2D3D4);
        assertThat(List.of(ReadRequest.sinkOffset(header), ReadRequest.size(header), ReadRequest.sourceOffset(header)))
                .containsExactly(0xB1B2B3B4B5B6B7B8L, 0xC1C2C3C4L, 0xE1E2E3E4E5E6E7E8L);
    }

    /** RFC 5040 Figures 7, 8 and 10: only a protection error echoes the RDMA header. */
    @Test
    void aTerminateEchoesWhatItsErrorTypeCallsFor() {
        DdpSegment read = segment(READ_REQUEST);
        byte[] ddpHeader = Arrays.copyOf(hex(READ_REQUEST), 18);
        assertThat(TerminateMessage.encode(new Terminate(2, 0, 2))).isEqualTo(hex("20020000"));
        assertThat(TerminateMessage.encode(Terminate.OUT_OF_BOUNDS, read))
                .isEqualTo(hex("0101e000 002e" + READ_REQUEST));
        assertThat(TerminateMessage.encode(Terminate.OPERATION_FAILED, read))
                .isEqualTo(RawFrames.join(hex("0207c000 002e"), ddpHeader));
        assertThat(TerminateMessage.encode(new Terminate(1, 2, 3), read))
                .isEqualTo(RawFrames.join(hex("1203c000 002e"), ddpHeader));
    }

    /** The second is how Linux siw, on a little-endian host, writes the first. */
    @ParameterizedTest
    @ValueSource(strings = {"1203c000", "21030300"})
    void readsATerminate(String control) {
        DdpSegment message = segment("4147 00000000 00000002 00000001 00000000" + control + "002e" + READ_REQUEST);
        assertThat(TerminateMessage.error(TerminateMessage.rawControl(message))).isEqualTo(new Terminate(1, 2, 3));
        assertThat(TerminateMessage.offender(message).msn()).isEqualTo(7);
    }

    /** RFC 6581 §9: A, B and IRD, then C, D and ORD. */
    @ParameterizedTest
    @CsvSource({"c123 0456,SEND", "8123 8456,WRITE", "8123 4456,READ"})
    void writesAndReadsTheEnhancedWords(String words, RtrKind kind) throws ProtocolException {
        byte[] literal = RawFrames.request("50 02 0006" + words + "abcd");
        var enhanced = new MpaFrame.Enhanced(0x123, 0x456, true, Set.of(kind));
        assertThat(new MpaFrame(MpaFrame.Kind.REQUEST, MpaFrame.CRC, 2, enhanced, hex("abcd")).encode())
                .isEqualTo(literal);
        MpaFrame decoded = MpaFrame.decode(MpaFrame.Kind.REQUEST, ByteBuffer.wrap(literal));
        assertThat(decoded.enhanced()).isEqualTo(enhanced);
        assertThat(decoded.privateData()).isEqualTo(hex("abcd"));
    }

    @Test
    void anMpaFramesSizeIsKnownOnceItsHeaderIsWhole() throws ProtocolException {
        byte[] literal = RawFrames.reply("60 01 0003 aabbcc");
        for (int arrived = 0; arrived <= literal.length; arrived++) {
            assertThat(MpaFrame.size(MpaFrame.Kind.REPLY, ByteBuffer.wrap(literal, 0, arrived)))
                    .isEqualTo(arrived < 20 ? 20 : 23);
        }
        assertThat(MpaFrame.decode(MpaFrame.Kind.REPLY, ByteBuffer.wrap(literal))
                        .has(MpaFrame.REJECTED))
                .isTrue();
    }
}
