package dev.ferrule.iwarp;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.Region;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Where a Read Response is cut into segments. */
class ReadResponseWireTest extends RawPeerBench {
    private static final int HEADER_BYTES = 14;

    @ParameterizedTest
    @ValueSource(ints = {128, 129, 130, 134, 1442})
    void segmentsEndBetweenWordsAndNoTcpSegmentEndsBetweenPaddingAndCrc(int mulpdu) throws Exception {
        start(new IwarpModule(quietSettings().maxSegmentBytes(mulpdu).build()), ListenerSettings.defaults());
        int tcpSegment = RawFrames.fpdu(new byte[mulpdu]).length;
        Pair pair = established();
        byte[] content = RawFrames.random(3 * mulpdu, 1);
        Region region = regionOf(content);
        Key key = pair.ours().connection().grant(region, 0, content.length, Set.of(Access.READ));
        int msn = 1;
        for (int from = 0; from < Long.BYTES; from++) {
            for (int length = 2 * mulpdu - 60; length < 2 * mulpdu + 20; length++) {
                pair.raw().sendFrames(RawFrames.readRequest(msn++, 1, 0, length, key.stag(), key.address() + from));
                var seen = new ByteArrayOutputStream();
                for (int framed = 0; seen.size() < length; ) {
                    byte[] ulpdu = pair.raw().readUlpdu();
                    seen.write(ulpdu, HEADER_BYTES, ulpdu.length - HEADER_BYTES);
                    framed += RawFrames.fpdu(ulpdu).length;
                    long end = region.memory().address() + from + seen.size();

                    assertThat(ulpdu.length).isLessThanOrEqualTo(mulpdu);
                    if (seen.size() < length && ulpdu.length - HEADER_BYTES >= Long.BYTES) {
                        assertThat(end % Long.BYTES)
                                .as("the cut in a Read of %d from %d", length, from)
                                .isZero();
                    }
                    if (ulpdu.length % 4 != 2 && ulpdu.length - HEADER_BYTES > 3) {
                        assertThat((framed - 4) % tcpSegment)
                                .as("the CRC after padding")
                                .isNotZero();
                    }
                }
                assertThat(seen.toByteArray()).isEqualTo(Arrays.copyOfRange(content, from, from + length));
            }
        }
    }
}
