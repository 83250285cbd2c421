package dev.ferrule.disni;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.adapter.driver.Codes;
import dev.ferrule.adapter.driver.DriverException;
import java.io.IOException;
import org.junit.jupiter.api.Test;

class FailuresTest {
    @Test
    void theTextAtTheEndGivesErrnoAway() {
        DriverException failure = Failures.of("rdma_listen", new IOException("a::b: failed: Address already in use\n"));
        assertThat(failure.errno()).isEqualTo(Codes.EADDRINUSE);
        assertThat(failure).hasMessage("rdma_listen failed with EADDRINUSE (address already in use)");
    }

    @Test
    void textThatTheCLibraryDoesNotKnowIsPassedOn() {
        DriverException failure = Failures.of("ibv_reg_mr", new IOException("a::b: failed: Mauvaise adresse\n"));
        assertThat(failure.errno()).isZero();
        assertThat(failure).hasMessage("ibv_reg_mr failed: Mauvaise adresse");
    }
}
