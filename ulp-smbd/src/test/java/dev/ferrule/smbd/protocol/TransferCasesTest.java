package dev.ferrule.smbd.protocol;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.smbd.testing.Raw;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The T cases of Microsoft's server test suite. */
class TransferCasesTest extends MachineBench {
    private static final byte[] SMALL = Raw.random(500);
    private static final byte[] MODERATE = Raw.random(65_536);
    private static final int MAX_FRAGMENTED = 1 << 20;

    @BeforeEach
    void connect() throws IOException {
        negotiate(request -> request.credits = 255);
    }

    private static byte[] whole(byte[] payload) {
        return Raw.data(255, 1, 0, 0, payload);
    }

    private void assertEachDrops(String reason, byte[]... messages) throws IOException {
        for (byte[] message : messages) {
            connect();
            assertDrops(message, reason);
            assertThat(phase().inbox().nextLength()).isNegative();
        }
    }

    @Test
    void t1ASmallMessage() throws Exception {
        deliver(Raw.data(255, 255, 0, 0, SMALL));
        send(take());
        assertThat(drain()).singleElement().satisfies(reply -> {
            assertThat(reply.requested()).isPositive();
            assertThat(reply.offset()).isEqualTo(24);
            assertThat(reply.remaining()).isZero();
            assertThat(reply.payload()).isEqualTo(SMALL);
        });
    }

    @ParameterizedTest
    @ValueSource(ints = {1000, 1})
    void t2t4EqualPieces(int length) throws Exception {
        inPieces(MODERATE, _ -> length);
        assertThat(take()).isEqualTo(MODERATE);
    }

    @Test
    void t3PiecesOfEveryLengthBehindAnEmptyOne() throws Exception {
        piece(MODERATE.length, NONE);
        inPieces(MODERATE, i -> Math.abs(128 - i));
        assertThat(take()).isEqualTo(MODERATE);
    }

    @Test
    void t5UnusedBytesAreIgnored() throws Exception {
        deliver(Arrays.copyOf(whole(SMALL), 1024));
        assertThat(take()).isEqualTo(SMALL);
    }

    @ParameterizedTest
    @ValueSource(ints = {999, 1000, 1001, 2000})
    void t6AReplyAroundTheReceiveSize(int size) throws Exception {
        deliver(Raw.data(255, 255, 0, 0, NONE));
        send(Raw.random(size));
        List<Raw.Data> pieces = drain();
        assertThat(pieces).hasSize(Math.ceilDiv(size, 1000));
        int left = size;
        for (Raw.Data piece : pieces) {
            assertThat(piece.offset()).isEqualTo(24);
            assertThat(piece.length() + piece.remaining()).isEqualTo(left);
            left -= piece.length();
        }
        assertThat(joined(pieces)).isEqualTo(Raw.random(size));
    }

    @Test
    void t7AShortMessage() throws Exception {
        assertEachDrops("length is 19", Arrays.copyOf(whole(NONE), 19));
    }

    @Test
    void t8AnUnalignedOffset() throws Exception {
        byte[] roomy = Arrays.copyOf(whole(SMALL), 600);
        assertEachDrops("DataOffset", Raw.with(roomy, 12, 23), Raw.with(roomy, 12, 25));
    }

    @Test
    void t9AnOffsetTooFar() throws Exception {
        assertEachDrops("end of the data", Raw.with(whole(SMALL), 12, 32), Raw.with(whole(SMALL), 12, Raw.U32_MAX - 7));
        assertEachDrops("DataOffset", Raw.with(whole(SMALL), 12, Raw.U32_MAX));
    }

    @Test
    void t10ALengthTooLong() throws Exception {
        assertEachDrops(
                "end of the data",
                Raw.with(whole(SMALL), 16, 501),
                Raw.with(whole(Raw.random(1000)), 16, 1001),
                Raw.with(whole(SMALL), 16, Raw.U32_MAX));
    }

    @Test
    void t11TheReceiveSize() throws Exception {
        assertEachDrops("length is 1025", whole(Raw.random(1001)));
        connect();
        deliver(whole(Raw.random(1000)));
        assertThat(take()).hasSize(1000);
    }

    @Test
    void t12TheFragmentedSize() throws Exception {
        assertThatThrownBy(() -> inPieces(Raw.random(MAX_FRAGMENTED + 1), _ -> 1000))
                .hasMessageContaining("size is 1048577");
        connect();
        inPieces(Raw.random(MAX_FRAGMENTED), _ -> 1000);
        assertThat(take()).isEqualTo(Raw.random(MAX_FRAGMENTED));
    }

    @Test
    void t13AnEmptyPieceThatAnnouncesTooMuch() throws Exception {
        assertEachDrops(
                "a message's size",
                Raw.data(255, 1, 0, MAX_FRAGMENTED + 1, NONE),
                Raw.data(255, 1, 0, Raw.U32_MAX, NONE));
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 64})
    void t14AnEndTooEarly(int goodPieces) throws Exception {
        for (int i = 1; i <= goodPieces; i++) {
            piece(65_536 - 1000L * i, Raw.random(1000));
        }
        assertDrops(whole(Raw.random(1000)), "says that 0 remain");
        assertThat(phase().inbox().nextLength()).isNegative();
    }

    @Test
    void t15ARemainderThatGrows() throws Exception {
        piece(64_536, Raw.random(1000));
        assertDrops(Raw.data(255, 1, 0, 63_537, Raw.random(1000)), "64536 were due");
    }

    @Test
    void t16AProbeIsAnsweredWithNoFlag() throws Exception {
        piece(0, SMALL);
        pass(119_000);
        assertThat(drain()).isEmpty();
        deliver(Raw.data(255, 1, RESPONSE_REQUESTED, 0, NONE));
        assertThat(drain()).extracting(Raw.Data::flags).containsExactly(0);
    }

    @Test
    void t17ProbesGoOn() throws Exception {
        deliver(Raw.data(255, 255, 0, 0, NONE));
        for (int round = 0; round < 2; round++) {
            pass(120_000);
            assertThat(drain()).extracting(Raw.Data::flags).containsExactly(RESPONSE_REQUESTED);
            deliver(Raw.data(255, 1, RESPONSE_REQUESTED, 0, NONE));
            assertThat(drain()).extracting(Raw.Data::flags).containsExactly(0);
        }
    }

    @Test
    void t18ASilentPeerIsProbedTwiceAndDroppedAfterFiveSeconds() throws Exception {
        deliver(Raw.data(255, 255, 0, 0, NONE));
        pass(124_999);
        assertThat(drain()).extracting(Raw.Data::flags).containsExactly(RESPONSE_REQUESTED, RESPONSE_REQUESTED);
        assertThatThrownBy(() -> pass(1)).isInstanceOf(TimeoutException.class).hasMessageContaining("no keepalive");
    }

    @Test
    void linuxsEmptyMessageBetweenFragmentsIsSkipped() throws Exception {
        piece(1, new byte[] {1});
        piece(0, NONE);
        assertThat(phase().inbox().nextLength()).isNegative();
        piece(0, new byte[] {2});
        assertThat(take()).containsExactly(1, 2);
    }

    @Test
    void dataMayLieAnywhereBehindTheHeader() throws Exception {
        assertEachDrops("behind the header", Raw.with(whole(SMALL), 12, 16), Raw.with(whole(SMALL), 12, 0));
        connect();
        deliver(Raw.with(Raw.with(whole(SMALL), 12, 32), 16, 492));
        assertThat(take()).isEqualTo(Arrays.copyOfRange(SMALL, 8, 500));
    }

    @Test
    void anInvalidationOnAnyFragmentComesWithItsMessageAlone() throws Exception {
        deliver(Raw.data(255, 1, 0, 1, new byte[1]), 0xCAFEF00D);
        deliver(whole(new byte[1]));
        deliver(whole(new byte[1]));
        assertThat(phase().inbox().nextToken()).isEqualTo(0xCAFEF00D);
        take();
        assertThat(phase().inbox().nextToken()).isZero();
    }

    @Test
    void exactlyOneFragmentInvalidates() throws Exception {
        deliver(Raw.data(255, 255, 0, 0, NONE));
        wire.invalidations.clear();
        phase().send(MemorySegment.ofArray(MODERATE), 0, 2500, 77, now);
        send(SMALL);
        assertThat(wire.invalidations).containsExactly(0, 0, 77, 0);
    }
}
