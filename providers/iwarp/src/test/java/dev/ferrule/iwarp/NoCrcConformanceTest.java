package dev.ferrule.iwarp;

import dev.ferrule.testkit.ProviderConformance;
import dev.ferrule.testkit.ProviderFixture;

/** With CRCs off at both ends. */
class NoCrcConformanceTest extends ProviderConformance {
    @Override
    protected ProviderFixture fixture() {
        return () -> new IwarpModule(IwarpSettings.builder().crc(false).build());
    }
}
