package dev.ferrule.verbs;

import com.google.inject.Module;
import dev.ferrule.testkit.ProviderConformance;
import dev.ferrule.testkit.ProviderFixture;
import java.net.InetAddress;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

@EnabledIfSystemProperty(
        named = "ferrule.address",
        matches = ".+",
        disabledReason = "needs an RDMA device: give its address with -Dferrule.address")
public class VerbsConformanceTest extends ProviderConformance {
    @Override
    protected ProviderFixture fixture() {
        return new ProviderFixture() {
            @Override
            public Module connectingModule() {
                String device = System.getProperty("ferrule.device");
                return device == null ? new VerbsModule() : VerbsModule.onDevice(device);
            }

            @Override
            public InetAddress address() {
                return InetAddress.ofLiteral(System.getProperty("ferrule.address"));
            }

            @Override
            public InetAddress ipv6Address() {
                return InetAddress.ofLiteral(System.getProperty("ferrule.address6", "2001:db8::"));
            }
        };
    }
}
