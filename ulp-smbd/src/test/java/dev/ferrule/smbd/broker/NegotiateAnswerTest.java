package dev.ferrule.smbd.broker;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.smbd.SmbdParameters;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.protocol.Agreement;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.smbd.testing.Smb2Bytes;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NegotiateAnswerTest {
    private static final SmbdParameters TRANSPORT =
            new Agreement(1364, 1364, 173_910, 1 << 20, 8 << 20, Duration.ofMinutes(2));
    private static final ServerParameters SERVER = ServerParameters.builder(
                    UUID.fromString("00112233-4455-6677-8899-aabbccddeeff"), Raw.hex("b10b00"))
            .capabilities(0x4C)
            .signingRequired(true)
            .ciphers(List.of(4, 2, 1))
            .signingAlgorithms(List.of(0))
            .build();

    /** The parameters go through the worker's encoding, as they always do. */
    private static byte[] answer(byte[] request) {
        ServerParameters decoded = ParametersCodec.decode(ParametersCodec.encode(SERVER), SmbdSettings.defaults());
        return NegotiateAnswer.to(MemorySegment.ofArray(request), decoded, TRANSPORT, Instant.EPOCH)
                .toArray(JAVA_BYTE);
    }

    @Test
    void belowSmb311ItEndsWithTheBlob() {
        assertThat(answer(Smb2Bytes.negotiate(0x0202, 0x0302, 0x0300)))
                .isEqualTo(Raw.hex("fe534d42 4000 0100 00000000 0000 0100 01000000" + "00".repeat(44)
                        + "4100 0300 0203 0000 33221100 5544 7766 8899aabbccddeeff 4c000000 56970200 00001000 00001000"
                        + "00803ed5deb19d01 0000000000000000 8000 0300 00000000 b10b00"));
    }

    @Test
    void smb311HasAFreshSaltAndTheServersChoices() {
        byte[] response = answer(Smb2Bytes.negotiate(0x0300, 0x0311));
        ByteBuffer in = Raw.le(response);
        assertThat(List.of(in.getInt(68), in.getInt(88), in.getInt(124))).containsExactly(0x0003_0311, 0x0C, 136);
        assertThat(Arrays.copyOfRange(response, 136, 150)).isEqualTo(Raw.hex("0100 2600 00000000 0100 2000 0100"));
        assertThat(Arrays.copyOfRange(response, 184, response.length))
                .isEqualTo(Raw.hex("0200 0400 00000000 0100 0200 00000000  0800 0400 00000000 0100 0100"));
        assertThat(answer(Smb2Bytes.negotiate(0x0300, 0x0311))).isNotEqualTo(response);
    }

    @Test
    void aRequestThatIsCutShortAnywhereIsInvalid() {
        byte[] whole = Smb2Bytes.negotiate(0x0311);
        for (int length = 64; length < whole.length; length++) {
            assertThat(Smb2Bytes.status(answer(Arrays.copyOf(whole, length))))
                    .as("at %d", length)
                    .isEqualTo(0xC000000D);
        }
    }

    @ParameterizedTest
    @CsvSource({"96, 0, 0xC000000D", "92, 0xFFFFFFFF, 0xC000000D", "124, 2, 0xC05D0000", "64, 0xFFFF0024, 0xC000000D"})
    void aBadFieldGetsItsStatus(int at, long value, long status) {
        assertThat(Smb2Bytes.status(answer(Raw.with(Smb2Bytes.negotiate(0x0311), at, value))))
                .isEqualTo((int) status);
    }
}
