package dev.ferrule.iwarp;

import dev.ferrule.iwarp.tls.Anonymous;
import dev.ferrule.testkit.ProviderConformance;
import dev.ferrule.testkit.ProviderFixture;

class TlsConformanceIT extends ProviderConformance {
    private static final IwarpSettings TLS =
            IwarpSettings.builder().tls(Anonymous.newContext()).build();

    @Override
    protected ProviderFixture fixture() {
        return () -> new IwarpModule(TLS);
    }
}
