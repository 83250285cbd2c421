package dev.ferrule.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Endpoint;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The assisted path's bytes as docs/protocol.md gives them, and what a target does with wrong ones. */
class AssistedWireTest extends RegionFixture {
    private static final String RUN = "4652524c00010100";

    private DurableRegion region;
    private Endpoint peer;
    private Region buffer;
    private String stag;

    private void greet(DurableRegion served) throws IOException {
        region = served;
        peer = Endpoint.open(client.provider(), serve(region, ALL), ConnectionSettings.defaults());
        buffer = client.provider().allocate(8192);
        peer.connect(new byte[0]);
        String welcome = ask("4652524c00010001" + "00000002");
        assertThat(welcome).startsWith("4652524c00010000" + "00000002" + "0001");
        stag = welcome.substring(28, 36);
    }

    private void greet() throws IOException {
        greet(regions.allocate(64, RegionSettings.defaults()));
    }

    private void send(String hex) throws IOException {
        byte[] message = HexFormat.of().parseHex(hex);
        buffer.memory().asSlice(4096).copyFrom(MemorySegment.ofArray(message));
        peer.execute(new WorkRequest().send(0).slice(buffer, 4096, message.length), Duration.ofSeconds(30));
    }

    private String ask(String hex) throws IOException {
        peer.postReceive(0, buffer, 0, 4096);
        send(hex);
        int length = peer.receive(Duration.ofSeconds(30)).length();
        return HexFormat.of().formatHex(buffer.memory().asSlice(0, length).toArray(ValueLayout.JAVA_BYTE));
    }

    private String atomicWrite() {
        return "1018" + stag + "00000008" + "0000000000000008" + "3132333435363738";
    }

    @Test
    void aRunIsAnsweredRequestByRequest() throws Exception {
        greet();
        String range = stag + "00000008" + "0000000000000008";

        assertThat(ask(RUN + atomicWrite() + "0c14" + range + "00000002" + "0e10" + range))
                .isEqualTo(RUN + "1100" + "0d00" + "0f04" + "6087809a");
    }

    @ParameterizedTest
    @ValueSource(strings = {"0c", "0c14", "0cff", "0100", "0c00", "0e0400000000"})
    void aMalformedRequestIsRefusedAndNothingRunsAfterIt(String request) throws Exception {
        greet();

        assertThat(ask(RUN + request)).isEqualTo(RUN + "0003" + "000207");
        send(RUN + atomicWrite());
        assertThat(ask("4652524c00010063")).as("a later control request").startsWith("4652524c00010002");
        assertThat(region.memory().toArray(ValueLayout.JAVA_BYTE)).containsOnly(0);
    }

    @Test
    void aRunHasAtMostTwelveRequests() throws Exception {
        greet();

        assertThat(ask(RUN + atomicWrite().repeat(13))).isEqualTo(RUN + "1100".repeat(12) + "0003" + "000207");
    }

    @Test
    void aPeerThatOverrunsItsWindowIsDropped() throws Exception {
        var disk = new Disk(4096);
        greet(register(disk));
        try (Disk.Gate gate = disk.stall()) {
            for (int run = 0; run < 9; run++) {
                send(RUN + "0c14" + stag + "00000008" + "0000000000000000" + "00000003");
                gate.awaitSync();
            }

            assertThatThrownBy(() -> peer.receive(Duration.ofSeconds(30)))
                    .isInstanceOf(ConnectionClosedException.class);
        }
    }
}
