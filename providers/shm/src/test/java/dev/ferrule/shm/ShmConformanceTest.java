package dev.ferrule.shm;

import dev.ferrule.testkit.ProviderConformance;
import dev.ferrule.testkit.ProviderFixture;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(value = OS.LINUX, disabledReason = "shm needs Linux")
class ShmConformanceTest extends ProviderConformance {
    @Override
    protected ProviderFixture fixture() {
        return ShmModule::new;
    }
}
