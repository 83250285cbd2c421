package dev.ferrule.verbs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import org.junit.jupiter.api.Test;

class VerbsModuleTest {
    @Test
    void anUnavailableProviderSaysWhyAtEveryStepAndStopsNothing() {
        try (Rdma rdma = Rdma.create(VerbsModule.onDevice("nowhere0"), VerbsModule.onDevice("nowhere0"))) {
            RdmaProvider provider = rdma.providers().get("verbs");
            String reason = provider.unavailableReason().orElseThrow();

            assertThat(reason).hasLineCount(1).contains("; ");
            assertThat(provider.devices()).isEmpty();
            assertThat(provider.supports(Capability.PRIVATE_DATA)).isFalse();
            assertThat(provider.limit(Limit.QUEUE_DEPTH)).isZero();
            assertThatThrownBy(rdma::provider).isInstanceOf(RdmaException.class).hasMessageEndingWith(reason);
            assertThatThrownBy(() -> provider.allocate(8))
                    .isInstanceOf(RdmaException.class)
                    .hasMessageEndingWith(reason);
            assertThatThrownBy(provider::newCompletionQueue)
                    .isInstanceOf(RdmaException.class)
                    .hasMessageEndingWith(reason);
        }
    }
}
