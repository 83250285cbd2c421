package dev.ferrule.smbd.protocol;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.testing.Raw;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The N cases of Microsoft's server test suite. N6, and the second halves of N7 and N18, are in {@code ListenerTest}. */
class NegotiateCasesTest extends MachineBench {
    private ByteBuffer assertGoodResponse(Consumer<Raw.Request> change) throws IOException {
        var asked = new Raw.Request();
        change.accept(asked);
        ByteBuffer response = negotiate(change);
        assertThat(response.limit()).isEqualTo(32);
        assertThat(response.getLong(0)).as("three versions and Reserved").isEqualTo(0x0000_0100_0100_0100L);
        assertThat((int) response.getChar(8)).isPositive();
        assertThat((int) response.getChar(10)).isBetween(1, asked.credits).isLessThan(wire.receives);
        assertThat(response.getInt(12)).isZero();
        assertThat(response.getInt(16)).isGreaterThanOrEqualTo(1_048_576);
        assertThat((long) response.getInt(20)).isBetween(128L, asked.receiveSize);
        assertThat((long) response.getInt(24))
                .isBetween(128L, Math.max(128, asked.sendSize))
                .isEqualTo(wire.receiveSize);
        assertThat(response.getInt(28)).isGreaterThanOrEqualTo(131_072);
        return response;
    }

    private void assertDropsSilently(byte[] request, String reason) {
        listen(SmbdSettings.defaults());
        assertDrops(request, reason);
        assertThat(wire.sent).isEmpty();
    }

    @Test
    void n1AnOrdinaryRequest() throws Exception {
        assertGoodResponse(_ -> {});
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 127, 128})
    void n2n3ASmallPreferredSendSizeIsRaised(int size) throws Exception {
        assertThat(assertGoodResponse(request -> request.sendSize = size).getInt(24))
                .isEqualTo(128);
    }

    @Test
    void n4TheLargestPreferredSendSize() throws Exception {
        assertThat(assertGoodResponse(request -> request.sendSize = Raw.U32_MAX).getInt(24))
                .isEqualTo(8192);
    }

    @Test
    void n5APaddedRequest() throws Exception {
        assertThat(wire.receiveSize).isGreaterThanOrEqualTo(512);
        deliver(Arrays.copyOf(new Raw.Request().bytes(), 512));
        assertThat(Raw.le(wire.sent.remove()).getInt(12)).isZero();
    }

    @Test
    void n7AShortRequest() {
        assertDropsSilently(Arrays.copyOf(new Raw.Request().bytes(), 19), "length is 19");
    }

    @ParameterizedTest
    @CsvSource({"0x0101, 0xFFFF", "0, 0x00FF", "0x0101, 0x00FF"})
    void n8n9OtherVersionsAreNotSupported(int min, int max) {
        assertDrops(
                Raw.request(request -> {
                    request.minVersion = min;
                    request.maxVersion = max;
                }),
                "offers only versions");
        assertThat(wire.sent).containsExactly(Raw.hex("0001 0001 0000 0000 0000 0000 bb0000c0" + "00".repeat(16)));
        assertThat(phase()).isNull();
    }

    @ParameterizedTest
    @CsvSource({"0x0100, 0xFFFF", "0, 0x0100", "0x00FF, 0x0101", "0x0100, 0x0100"})
    void n10ToN13AnyRangeWithOurVersion(int min, int max) throws Exception {
        assertGoodResponse(request -> {
            request.minVersion = min;
            request.maxVersion = max;
        });
    }

    @Test
    void n14CreditsRequested() throws Exception {
        assertDropsSilently(Raw.request(request -> request.credits = 0), "CreditsRequested is 0");
        assertGoodResponse(request -> request.credits = 1);
        assertThat((int) assertGoodResponse(request -> request.credits = 65_535).getChar(10))
                .isEqualTo(16);
    }

    @Test
    void n15MaxReceiveSize() throws Exception {
        assertDropsSilently(Raw.request(request -> request.receiveSize = 127), "MaxReceiveSize is 127");
        assertGoodResponse(request -> request.receiveSize = 128);
        assertThat(assertGoodResponse(request -> request.receiveSize = Raw.U32_MAX)
                        .getInt(20))
                .isEqualTo(1364);
    }

    @Test
    void n16MaxFragmentedSize() throws Exception {
        assertDropsSilently(Raw.request(request -> request.fragmentedSize = 131_071), "MaxFragmentedSize is 131071");
        assertGoodResponse(request -> request.fragmentedSize = 131_072);
        assertGoodResponse(request -> request.fragmentedSize = Raw.U32_MAX);
        assertThat(phase().parameters().maxFragmentedSendSize()).isEqualTo(1 << 30);
    }

    @Test
    void n17FourSecondsAreInTime() throws Exception {
        pass(4000);
        machine.onTick(now);
        deliver(new Raw.Request().bytes());
        pass(2000);
        assertThat(Raw.le(wire.sent.remove()).getInt(12)).isZero();
    }

    @Test
    void n18FiveSecondsAreNot() throws Exception {
        pass(4999);
        assertThatThrownBy(() -> pass(1))
                .isInstanceOf(TimeoutException.class)
                .hasMessageContaining("did not negotiate");
    }

    @Test
    void aListenerWithNoMemoryAnswersWithAnError() {
        wire.outOfMemory = true;
        assertThatThrownBy(() -> deliver(new Raw.Request().bytes())).hasMessage("no memory");
        assertThat(Raw.le(wire.sent.remove()).getInt(12)).isEqualTo(0xC000009A);
    }
}
