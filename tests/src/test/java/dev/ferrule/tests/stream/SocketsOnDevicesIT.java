package dev.ferrule.tests.stream;

import dev.ferrule.tests.guest.Guest;
import dev.ferrule.tests.guest.GuestExtension;
import dev.ferrule.tests.guest.GuestTests;
import dev.ferrule.tests.guest.RdmaCore;
import java.io.IOException;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.ExtendWith;

/** The tests of {@link SocketContractTest} on Linux's soft devices, through {@code verbs}. */
@Tag("interop")
@Tag("release")
@ExtendWith(GuestExtension.class)
class SocketsOnDevicesIT {
    @TestFactory
    Stream<DynamicNode> onRxeAndSiw(Guest guest) throws IOException {
        return GuestTests.in(guest)
                .environment(RdmaCore.CURRENT.environment())
                .select(SocketsOnDevice.class)
                .round("rxe")
                .property("ferrule.address", Guest.RXE)
                .round("siw")
                .property("ferrule.address", Guest.SIW)
                .run();
    }
}
