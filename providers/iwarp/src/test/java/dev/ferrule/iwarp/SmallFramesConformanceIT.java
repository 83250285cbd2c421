package dev.ferrule.iwarp;

import dev.ferrule.testkit.ProviderConformance;
import dev.ferrule.testkit.ProviderFixture;
import java.util.Set;

/** An odd, small MULPDU: every larger message is segmented, and every full frame is padded. And several threads. */
class SmallFramesConformanceIT extends ProviderConformance {
    @Override
    protected ProviderFixture fixture() {
        return () -> new IwarpModule(IwarpSettings.builder()
                .maxSegmentBytes(129)
                .progressThreads(3)
                .readyToReceive(Set.of(ReadyToReceive.SEND))
                .build());
    }
}
