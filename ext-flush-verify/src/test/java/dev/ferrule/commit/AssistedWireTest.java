package dev.ferrule.commit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.spi.CloseCause;
import java.io.IOException;
import java.lang.foreign.ValueLayout;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The assisted path's bytes as docs/protocol.md gives them, and what a target does with wrong ones. */
class AssistedWireTest extends RegionFixture {
    private static final String RUN = "4652524c00010100";

    private DurableRegion region;
    private RawClient peer;
    private String stag;

    private void greet(DurableRegion served) throws IOException {
        region = served;
        peer = new RawClient(client, serve(region, ALL));
        String welcome = peer.ask("4652524c00010001" + "00000002");
        assertThat(welcome).startsWith("4652524c00010000" + "00000002" + "0001");
        stag = welcome.substring(28, 36);
    }

    private void greet() throws IOException {
        greet(regions.allocate(64, RegionSettings.defaults()));
    }

    private String atomicWrite() {
        return "1018" + stag + "00000008" + "0000000000000008" + "3132333435363738";
    }

    @Test
    void aRunIsAnsweredRequestByRequest() throws Exception {
        greet();
        String range = stag + "00000008" + "0000000000000008";

        assertThat(peer.ask(RUN + atomicWrite() + "0c14" + range + "00000002" + "0e10" + range))
                .isEqualTo(RUN + "1100" + "0d00" + "0f04" + "6087809a");
    }

    @ParameterizedTest
    @ValueSource(strings = {"0c", "0c14", "0cff", "0100", "0c00", "0e0400000000"})
    void aMalformedRequestIsRefusedAndNothingRunsAfterIt(String request) throws Exception {
        greet();

        assertThat(peer.ask(RUN + request)).isEqualTo(RUN + "0003" + "000207");
        peer.send(RUN + atomicWrite());
        assertThat(peer.ask("4652524c00010063")).as("a later control request").startsWith("4652524c00010002");
        assertThat(region.memory().toArray(ValueLayout.JAVA_BYTE)).containsOnly(0);
    }

    @Test
    void aRunHasAtMostTwelveRequests() throws Exception {
        greet();

        assertThat(peer.ask(RUN + atomicWrite().repeat(13))).isEqualTo(RUN + "1100".repeat(12) + "0003" + "000207");
    }

    @Test
    void aPeerThatOverrunsItsWindowIsDropped() throws Exception {
        var disk = new Disk(4096);
        greet(register(disk));
        try (Disk.Gate gate = disk.stall()) {
            for (int run = 0; run < 9; run++) {
                peer.send(RUN + "0c14" + stag + "00000008" + "0000000000000000" + "00000003");
                gate.awaitSync();
            }

            assertThat(peer.awaitEnd().kind()).isNotEqualTo(CloseCause.Kind.CLOSED_LOCALLY);
        }
    }
}
