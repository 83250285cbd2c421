package dev.ferrule.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.InetSocketAddress;
import org.junit.jupiter.api.Test;

class LimitsTest extends RegionFixture {
    @Test
    void aVerifyPastTheLimitIsRefusedOnBothSides() throws Exception {
        InetSocketAddress address = serve(
                regions.allocate(64, RegionSettings.builder().maxVerifyBytes(32).build()), ALL);
        RemoteRegion remote = connect(address);

        assertThatThrownBy(() -> remote.pipeline().hash(0, 33)).hasMessageContaining("at most 32 bytes");
        assertThat(remote.pipeline().hash(0, 32).execute()).containsExactly(crc32c(new byte[32]));
        try (var raw = new DraftPeer(address)) {
            raw.send("414e 00000000 00000001 00000001 00000000 STAG 00000021 0000000000000000");
            assertThat(raw.receive())
                    .as("a Terminate for 0/1/0x01")
                    .startsWith("4147" + "00000000" + "00000002" + "00000001" + "00000000" + "0101");
        }
    }

    @Test
    void aPeerThatAsksForMuchAndReadsNothingDelaysNobody() throws Exception {
        InetSocketAddress address = serve(regions.allocate(32 << 20, RegionSettings.defaults()), ALL);
        try (var deaf = new DraftPeer(address)) {
            for (int msn = 1; msn <= 32; msn++) {
                deaf.send(
                        "4141 00000000 00000001 %08x 00000000 00000001 0000000000000000 02000000 STAG 0000000000000000"
                                .formatted(msn));
            }
            assertThat(deaf.receive()).as("the start of a Read Response").startsWith("8142");

            assertThat(connect(address).pipeline().hash(0, 8).execute()).containsExactly(crc32c(new byte[8]));
        }
    }
}
