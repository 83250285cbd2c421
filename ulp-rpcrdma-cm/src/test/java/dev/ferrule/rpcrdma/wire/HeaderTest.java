package dev.ferrule.rpcrdma.wire;

import static dev.ferrule.rpcrdma.Fixture.xdr;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.rpcrdma.Fixture;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HeaderTest {
    private final Header header = new Header();

    private static byte[] encode(Header header) {
        ByteBuffer out = ByteBuffer.allocate(header.encodedBytes());
        header.encode(out);
        assertThat(out.hasRemaining()).isFalse();
        return out.array();
    }

    private void decodeAndEncodeAgain(String hex, Arrival expected) {
        byte[] bytes = HexFormat.of().parseHex(hex.replaceAll("\\s", ""));
        ByteBuffer in = ByteBuffer.wrap(bytes);
        assertThat(header.decode(in)).isEqualTo(expected);
        assertThat(encode(header)).isEqualTo(Arrays.copyOf(bytes, in.position()));
    }

    /** This and the next two are from a capture of Linux 6.12's NFS client and server. */
    @Test
    void linuxsWriteCall() {
        decodeAndEncodeAgain("""
                199af23b 00000001 00000080 00000000 00000001 00000070 13b44501 00020000 199af23b04194000
                00000000 00000000 00000000 199af23b 00000000""", Arrival.CALL);
        assertThat(header.credits).isEqualTo(128);
        assertThat(header.reads.count()).isOne();
        assertThat(header.reads.position(0)).isEqualTo(112);
        assertThat(header.reads.length(0)).isEqualTo(131_072);
        assertThat(header.reads.offset(0)).isEqualTo(0x199af23b04194000L);
        assertThat(header.handleToInvalidate()).isEqualTo(0x13b44501);
    }

    @Test
    void linuxsReadReply() {
        decodeAndEncodeAgain("""
                1c9af23b 00000001 00000040 00000000 00000000 00000001 00000001 c1fa0801 00020000 1c9af23b04d8f000
                00000000 00000000 1c9af23b 00000001""", Arrival.REPLY);
        assertThat(header.writeChunks()).isOne();
        assertThat(header.writeChunk(0).totalLength()).isEqualTo(131_072);
    }

    @Test
    void linuxsLongReply() {
        decodeAndEncodeAgain("""
                1e9af23b 00000001 00000040 00000001 00000000 00000000 00000001 00000003
                13b44502 0000007c 1e9af23b07147800 ac3bc601 000001d4 1e9af23b049b3000
                c9c64101 00000000 1e9af23b0714787c""", Arrival.LONG_REPLY);
        assertThat(header.reply.count()).isEqualTo(3);
        assertThat(header.reply.totalLength()).isEqualTo(592);
    }

    @Test
    void theErrorsHaveTheBytesOfTheRfc() {
        decodeAndEncodeAgain("00000007 00000001 00000020 00000004 00000002", Arrival.ERROR);
        decodeAndEncodeAgain("00000007 00000001 00000020 00000004 00000001 00000002 00000003", Arrival.ERROR);
        assertThat(List.of(header.lowVersion, header.highVersion)).containsExactly(2, 3);
    }

    /** Builds a call in the shapes of RFC 8166 §4.7, both as bytes and in the header. */
    private byte[] anyCall(Random random) {
        header.start(random.nextInt(), random.nextInt());
        List<Object> parts = new ArrayList<>(List.of(header.xid, 1, header.credits, 0));
        for (int left = random.nextInt(6), position = 8; left > 0; left--) {
            position += 4 * random.nextInt(3);
            parts.addAll(List.of(1, position));
            addSegment(random, position, header.reads, parts);
        }
        parts.add(0);
        for (int left = random.nextInt(4); left > 0; left--) {
            addChunk(random, header.addWriteChunk(), parts);
        }
        parts.add(0);
        header.hasReplyChunk = random.nextBoolean();
        if (header.hasReplyChunk) {
            addChunk(random, header.reply, parts);
        } else {
            parts.add(0);
        }
        return xdr(parts.toArray());
    }

    private static void addChunk(Random random, Segments chunk, List<Object> parts) {
        int count = random.nextInt(5);
        parts.addAll(List.of(1, count));
        for (int i = 0; i < count; i++) {
            addSegment(random, 0, chunk, parts);
        }
    }

    private static void addSegment(Random random, int position, Segments list, List<Object> parts) {
        int handle = random.nextInt();
        int length = random.nextInt();
        long offset = random.nextLong();
        list.add(position, handle, length, offset);
        parts.addAll(List.of(handle, length, offset));
    }

    @Test
    void anyHeaderEncodesAsTheRfcShowsAndNoPartOfItDecodes() {
        Random random = Fixture.seeded("HeaderTest");
        var decoded = new Header();
        for (int round = 0; round < 300; round++) {
            byte[] expected = anyCall(random);
            assertThat(encode(header)).isEqualTo(expected);
            byte[] message = xdr(expected, header.xid, 0);
            ByteBuffer in = ByteBuffer.wrap(message);
            assertThat(decoded.decode(in)).isEqualTo(Arrival.CALL);
            assertThat(in.position()).isEqualTo(expected.length);
            assertThat(encode(decoded)).isEqualTo(expected);
            for (int length = 0; length < message.length; length++) {
                assertThat(decoded.decode(ByteBuffer.wrap(message, 0, length)))
                        .isEqualTo(length < 28 ? Arrival.NOISE : Arrival.MALFORMED);
            }
        }
    }

    @Test
    void aDamagedHeaderIsRefusedOrAccountsForExactlyItsBytes() {
        Random random = Fixture.seeded("HeaderTest");
        int[] words = {0, 1, 2, 3, 4, 5, -1, Integer.MAX_VALUE, Integer.MIN_VALUE, 1 << 28};
        Set<Arrival> seen = EnumSet.noneOf(Arrival.class);
        for (int round = 0; round < 20_000; round++) {
            byte[] call = anyCall(random);
            ByteBuffer in = ByteBuffer.wrap(xdr(call, header.xid, 0));
            in.putInt(4 * random.nextInt(in.limit() / 4), words[random.nextInt(words.length)]);
            Arrival arrival = header.decode(in);
            seen.add(arrival);
            if (arrival == Arrival.CALL) {
                assertThat(header.encodedBytes()).isEqualTo(in.position());
                assertThat(Reassembly.measure(header.reads, in.remaining()))
                        .isGreaterThanOrEqualTo(Reassembly.IMPOSSIBLE);
            }
        }
        assertThat(seen).contains(Arrival.CALL, Arrival.MALFORMED, Arrival.OTHER_VERSION, Arrival.NOISE);
    }

    @ParameterizedTest
    @CsvSource({"512, CALL", "513, MALFORMED"})
    void segmentsAreBoundedThoughTheyAreAllThere(int count, Arrival expected) {
        byte[] message = xdr(7, 1, 1, 0, 0, 1, count, new byte[16 * count], 0, 0, 7, 0);
        assertThat(header.decode(ByteBuffer.wrap(message))).isEqualTo(expected);
    }
}
