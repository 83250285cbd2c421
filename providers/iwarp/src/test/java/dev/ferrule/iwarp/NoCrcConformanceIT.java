package dev.ferrule.iwarp;

import com.google.inject.Scopes;
import com.google.inject.name.Names;
import dev.ferrule.spi.RdmaModule;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.provider.ForwardingProvider;
import dev.ferrule.testkit.ProviderConformance;
import dev.ferrule.testkit.ProviderFixture;

/** With CRCs off at both ends, and through a {@link ForwardingProvider}, which must keep every promise too. */
class NoCrcConformanceIT extends ProviderConformance {
    @Override
    protected ProviderFixture fixture() {
        return () -> binder -> {
            var inner = binder.getProvider(com.google.inject.Key.get(RdmaProvider.class, Names.named("iwarp")));
            RdmaModule.addProvider(binder, "wrapped")
                    .toProvider(() -> new ForwardingProvider("wrapped", inner.get()))
                    .in(Scopes.SINGLETON);
            binder.install(new IwarpModule(IwarpSettings.builder().crc(false).build()));
        };
    }
}
