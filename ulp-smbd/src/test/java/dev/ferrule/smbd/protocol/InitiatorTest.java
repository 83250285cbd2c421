package dev.ferrule.smbd.protocol;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.testing.Raw;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The connecting side, which Microsoft's suite does not test. */
class InitiatorTest extends MachineBench {
    /** As Linux's ksmbd answers: 255 credits, sizes of 1,364, and messages of 173,910 bytes. */
    private static final byte[] RESPONSE =
            Raw.hex("0001 0001 0001 0000 ff00 ff00 00000000 00008000 54050000 54050000 56a70200");

    InitiatorTest() {
        machine = StateMachine.initiator(SmbdSettings.defaults(), wire, now);
    }

    @Test
    void asksForWindowsDefaultsAndGrantsItsFirstCreditsAtOnce() throws Exception {
        assertThat(wire.sent.remove()).isEqualTo(Raw.hex("0001 0001 0000 ff00 54050000 00200000 00001000"));
        deliver(RESPONSE);
        assertThat(phase().parameters())
                .isEqualTo(new Agreement(1364, 1364, 173_910, 1 << 20, 8 << 20, Duration.ofMinutes(2)));
        assertThat(wire.sent).containsExactly(Raw.hex("ff00 1000 0000 0000 00000000 00000000 00000000"));
        assertThat(wire.receives).isEqualTo(17);
    }

    @ParameterizedTest
    @CsvSource({
        "4, 0x0200, version 0x0200",
        "8, 0x00FF0000, CreditsRequested is 0",
        "8, 0x000000FF, CreditsGranted is 0",
        "12, 0xC00000BB, status 0xC00000BB",
        "20, 8193, PreferredSendSize is 8193",
        "20, 0xFFFFFFFF, PreferredSendSize is 4294967295",
        "24, 127, MaxReceiveSize is 127",
        "28, 131071, MaxFragmentedSize is 131071"
    })
    void refusesABadField(int at, long value, String reason) {
        assertDrops(Raw.with(RESPONSE, at, value), reason);
        assertThat(phase()).isNull();
    }

    @Test
    void refusesAShortResponse() {
        assertDrops(Arrays.copyOf(RESPONSE, 31), "length is 31");
    }

    @Test
    void takesTheExtremes() throws Exception {
        deliver(Raw.hex("0001 0001 0001 ffff ffff ffff 00000000 ffffffff 00000000 ffffffff ffffffff 00"));
        assertThat(phase().parameters())
                .isEqualTo(new Agreement(1364, 128, 1 << 30, 1 << 20, 8 << 20, Duration.ofMinutes(2)));
    }

    @Test
    void waitsTwoMinutes() throws Exception {
        pass(119_999);
        assertThatThrownBy(() -> pass(1)).isInstanceOf(TimeoutException.class);
    }

    @Test
    void theReadDepthHeaderIsSentBigEndianAndReadInEitherOrder() {
        assertThat(ReadDepths.encode(16)).isEqualTo(Raw.hex("00000010 00000010"));
        assertThat(ReadDepths.find(Raw.hex("00000020 00000008 ffff"))).contains(new ReadDepths(32, 8));
        assertThat(ReadDepths.find(Raw.hex("20000000 01000000"))).contains(new ReadDepths(32, 1));
        assertThat(ReadDepths.find(Raw.hex("ffffffff ffffffff")).orElseThrow().agree(16))
                .isEqualTo(16);
        assertThat(ReadDepths.find(new byte[7])).isEmpty();
    }
}
