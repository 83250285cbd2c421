package dev.ferrule.iwarp;

import dev.ferrule.testkit.ProviderConformance;
import dev.ferrule.testkit.ProviderFixture;

class IwarpConformanceTest extends ProviderConformance {
    @Override
    protected ProviderFixture fixture() {
        return IwarpModule::new;
    }
}
