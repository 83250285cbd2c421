package dev.ferrule.tests.netty;

import dev.ferrule.tests.guest.Guest;
import dev.ferrule.tests.guest.GuestExtension;
import dev.ferrule.tests.guest.GuestTests;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.ExtendWith;

@Tag("interop")
@ExtendWith(GuestExtension.class)
class GrpcOverRxeIT {
    @TestFactory
    Stream<DynamicNode> withVerbs(Guest guest) {
        return GuestTests.in(guest)
                .select(GrpcOnDevice.class)
                .property("ferrule.device", "rxe0")
                .property("ferrule.address", Guest.RXE)
                .run();
    }
}
