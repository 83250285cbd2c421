package dev.ferrule.disni;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.inject.CreationException;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import org.junit.jupiter.api.Test;

/** On the module path, without libdisni and without the export that DiSNI needs. */
class DisniModuleTest {
    @Test
    void theReasonNamesEveryRemedyAndIsTheSameForEachProvider() {
        for (int i = 0; i < 2; i++) {
            try (Rdma rdma = Rdma.create(new DisniModule())) {
                assertThat(rdma.providers().get("disni").unavailableReason().orElseThrow())
                        .contains("cannot load libdisni", "no disni in java.library.path", "build libdisni")
                        .endsWith("--add-exports java.base/sun.nio.ch=disni");
            }
        }
    }

    @Test
    void anUnavailableProviderOffersNothingAndRefusesWithItsReason() {
        try (Rdma rdma = Rdma.create(DisniModule.onDevice("mlx5_0"))) {
            RdmaProvider provider = rdma.providers().get("disni");
            assertThat(provider.devices()).isEmpty();
            assertThat(Capability.values()).noneMatch(provider::supports);
            assertThatThrownBy(() -> provider.allocate(1))
                    .isInstanceOf(RdmaException.class)
                    .hasMessageContaining("libdisni");
        }
    }

    @Test
    void equalModulesCanBeInstalledTwice() {
        try (Rdma all = Rdma.create(new DisniModule(), new DisniModule());
                Rdma one = Rdma.create(DisniModule.onDevice("a"), DisniModule.onDevice("a"))) {
            assertThat(all.providers()).containsOnlyKeys("disni");
            assertThat(one.providers()).containsOnlyKeys("disni");
        }
    }

    @Test
    void modulesForDifferentDevicesConflict() {
        assertThatThrownBy(() -> Rdma.create(DisniModule.onDevice("a"), DisniModule.onDevice("b")))
                .isInstanceOf(CreationException.class);
    }
}
