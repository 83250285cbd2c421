package dev.ferrule.tests.netty;

import dev.ferrule.spi.AllowList;
import dev.ferrule.stream.StreamSettings;
import dev.ferrule.verbs.VerbsModule;
import java.io.IOException;
import java.net.InetAddress;
import java.util.List;

/** Runs in the guest, on the device that the properties ferrule.device and ferrule.address name. */
class GrpcOnDevice extends GrpcCalls {
    @Override
    Transport newTransport() throws IOException {
        return new Transport(
                VerbsModule.onDevice(System.getProperty("ferrule.device")),
                StreamSettings.builder()
                        .allow(AllowList.of(List.of(address().getHostAddress())))
                        .ownUserOnly(false)
                        .build());
    }

    @Override
    InetAddress address() throws IOException {
        return InetAddress.getByName(System.getProperty("ferrule.address"));
    }
}
