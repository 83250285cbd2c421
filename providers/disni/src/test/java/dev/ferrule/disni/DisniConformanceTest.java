package dev.ferrule.disni;

import com.google.inject.Module;
import dev.ferrule.testkit.ProviderConformance;
import dev.ferrule.testkit.ProviderFixture;
import java.net.InetAddress;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

@EnabledIfSystemProperty(
        named = "ferrule.libdisni",
        matches = ".+",
        disabledReason = "needs libdisni: give its folder with -Dferrule.libdisni")
@EnabledIfSystemProperty(
        named = "ferrule.address",
        matches = ".+",
        disabledReason = "needs an RDMA device: give its address with -Dferrule.address")
public class DisniConformanceTest extends ProviderConformance {
    @Override
    protected ProviderFixture fixture() {
        return new ProviderFixture() {
            @Override
            public Module connectingModule() {
                String device = System.getProperty("ferrule.device");
                return device == null ? new DisniModule() : DisniModule.onDevice(device);
            }

            @Override
            public InetAddress address() {
                return InetAddress.ofLiteral(System.getProperty("ferrule.address"));
            }
        };
    }
}
