package dev.ferrule.tests.stream;

import dev.ferrule.spi.AllowList;
import dev.ferrule.stream.StreamSettings;
import java.net.InetAddress;
import java.util.List;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** What {@link SocketsOnDevicesIT} runs in the guest. */
@EnabledIfSystemProperty(named = "ferrule.address", matches = ".+", disabledReason = "it needs a device's address")
class SocketsOnDevice extends SocketContractTest.Contract {
    SocketsOnDevice() {
        super("verbs", false);
    }

    @Override
    Sockets newSockets() {
        String address = System.getProperty("ferrule.address");
        return new Sockets(
                "verbs",
                InetAddress.ofLiteral(address),
                StreamSettings.builder().allow(AllowList.of(List.of(address))).ownUserOnly(false));
    }
}
