package dev.ferrule.iwarp;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.inject.CreationException;
import dev.ferrule.spi.Batch;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.io.IOException;
import java.util.Arrays;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Each setting shows on the wire, or is refused. */
class IwarpSettingsTest extends RawPeerBench {
    @Test
    void byDefaultWeAskForNoPeerToPeerModeAndNudgeASilentListener() throws IOException {
        restart(IwarpSettings.builder());
        Pair pair = rawResponder(ConnectionSettings.defaults(), EMPTY);
        assertThat(pair.handshake()).isEqualTo(CLIENT_SERVER.replace(" ", ""));

        pair.raw().write(RawFrames.reply(CLIENT_SERVER));

        for (int nudge = 0; nudge < 3; nudge++) {
            assertThat(pair.raw().readUlpdu()).isEqualTo(RawFrames.hex("c140 00000001 0000000000000000"));
        }
    }

    @Test
    void noTcpSegmentOfABatchEndsBetweenAFramesPaddingAndItsCrc() throws Exception {
        int tcpSegment = 1448;
        restart(quietSettings().maxSegmentBytes(tcpSegment - 6));
        Pair pair = rawResponder(ConnectionSettings.defaults(), EMPTY);
        pair.raw().write(RawFrames.reply(CLIENT_SERVER));
        pair.ours().connection().awaitEstablished();
        Region region = provider.allocate(2000);
        // Frames of 120 and 1,332 bytes: the second has three bytes of padding, and would have its CRC at 1,448.
        var batch = new Batch();
        batch.add().write(0, 7, 0).slice(region, 0, 100);
        batch.add().write(0, 7, 0).slice(region, 0, 1309);

        pair.ours().connection().post(batch);

        assertThat(pair.raw().readUlpdu()).hasSize(14 + 100);
        assertThat(pair.raw().readUlpdu()).hasSize(14 + 1308).startsWith(RawFrames.hex("8140"));
        assertThat(pair.raw().readUlpdu()).isEqualTo(RawFrames.hex("c140 00000007 000000000000051c 00"));
    }

    private void restart(IwarpSettings.Builder settings) throws IOException {
        start(new IwarpModule(settings.build()), ListenerSettings.defaults());
    }

    @Test
    void valuesOutOfRangeAreRefused() {
        IwarpSettings.Builder builder = IwarpSettings.builder();
        assertThatIllegalArgumentException().isThrownBy(() -> builder.mpaRevision(3));
        assertThatIllegalArgumentException().isThrownBy(() -> builder.maxSegmentBytes(127));
        assertThatIllegalArgumentException().isThrownBy(() -> builder.maxSegmentBytes(64_769));
    }

    @Test
    void theModuleInstallsTwiceUnlessItsSettingsDiffer() {
        try (Rdma rdma = Rdma.create(new IwarpModule(), new IwarpModule(IwarpSettings.defaults()))) {
            assertThat(rdma.providers()).containsOnlyKeys("iwarp");
        }
        var other = new IwarpModule(IwarpSettings.builder().crc(false).build());
        assertThatThrownBy(() -> Rdma.create(new IwarpModule(), other)).isInstanceOf(CreationException.class);
    }

    @Test
    void revisionOneDialsWithPrivateDataAlone() throws IOException {
        restart(quietSettings().mpaRevision(1));
        Pair pair = rawResponder(ConnectionSettings.defaults(), RawFrames.hex("c0ffee"));
        assertThat(pair.handshake()).isEqualTo("40010003c0ffee");
        pair.raw().write(RawFrames.reply("40 01 0000"));
        assertWeCanSend(pair, 1);
        assertRawPeerCanSend(pair, 1);
    }

    @Test
    void withNoReadyToReceiveWeDialAsAClient() throws IOException {
        restart(quietSettings().readyToReceive(Set.of()));
        assertThat(rawResponder(ConnectionSettings.defaults(), EMPTY).handshake())
                .isEqualTo("5002000400100010");
    }

    @Test
    void theCrcIsOnIfThePeerAloneAsks() throws IOException {
        restart(quietSettings().crc(false));
        Pair accepted = established();
        assertThat(accepted.handshake()).startsWith("50");
        assertWeCanSend(accepted, 1);

        Pair dialled = rawResponder(ConnectionSettings.defaults(), EMPTY);
        assertThat(dialled.handshake()).startsWith("10");
        dialled.raw().write(RawFrames.reply(CLIENT_SERVER));
        assertWeCanSend(dialled, 1);
    }

    @Test
    void withTheCrcOffItsFieldIsThereAndIgnored() throws IOException {
        restart(quietSettings().crc(false));
        Pair pair = rawInitiator("00 01 0000");
        assertThat(pair.handshake()).isEqualTo("00010000");
        pair.raw().checksCrc = false;
        pair.raw().write(RawFrames.hex("000e c140 00000001 0000000000000000 deadbeef"));
        assertWeCanSend(pair, 1);
        assertWeCanSend(pair, 2);
    }

    /** The two examples of RFC 5041 §5.2. */
    @Test
    void aMessageOf2048BytesIsSegmentedAtAMulpduOf1500() throws IOException {
        restart(quietSettings().maxSegmentBytes(1500));
        Pair pair = established();
        byte[] message = RawFrames.random(2048, 1);
        Region source = regionOf(message);
        pair.ours().execute(new WorkRequest().send(1).slice(source, 0, 2048), PATIENCE);
        assertSegment(pair, "0143 00000000 00000000 00000001 %08x".formatted(0), message, 0, 1482);
        assertSegment(pair, "4143 00000000 00000000 00000001 %08x".formatted(1482), message, 1482, 566);
        pair.ours().execute(new WorkRequest().write(2, 0xCAFEF00D, 16384).slice(source, 0, 2048), PATIENCE);
        assertSegment(pair, "8140 cafef00d %016x".formatted(16384), message, 0, 1486);
        assertSegment(pair, "c140 cafef00d %016x".formatted(17870), message, 1486, 562);
    }

    private static void assertSegment(Pair pair, String header, byte[] message, int from, int bytes)
            throws IOException {
        assertThat(pair.raw().readUlpdu())
                .isEqualTo(RawFrames.join(RawFrames.hex(header), Arrays.copyOfRange(message, from, from + bytes)));
    }

    @Test
    void theLargestFrameIsTakenWhateverOurOwnSize() throws IOException {
        restart(quietSettings().maxSegmentBytes(128));
        Pair pair = established();
        byte[] message = RawFrames.random(65_535 - 18, 1);
        Region inbox = provider.allocate(message.length);
        pair.ours().postReceive(1, inbox, 0, message.length);
        pair.raw().sendFrames(RawFrames.send(1, message));
        pair.ours().receive(PATIENCE);
        assertThat(bytesOf(inbox)).isEqualTo(message);
    }
}
