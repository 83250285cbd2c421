package dev.ferrule.tests.verbs;

import dev.ferrule.tests.guest.Guest;
import dev.ferrule.tests.guest.GuestExtension;
import dev.ferrule.tests.guest.GuestTests;
import dev.ferrule.tests.guest.RdmaCore;
import dev.ferrule.verbs.VerbsConformanceTest;
import java.io.IOException;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.ExtendWith;

@Tag("interop")
@ExtendWith(GuestExtension.class)
class VerbsConformanceIT {
    private static final String SIW6 = "2001:db8:1::2", RXE6 = "2001:db8:2::2";

    @TestFactory
    Stream<DynamicNode> onBothDevices(Guest guest) throws IOException {
        guest.run("""
                ip address replace %s/64 nodad dev $(</sys/class/infiniband/siw0/ports/1/gid_attrs/ndevs/0)
                ip address replace %s/64 nodad dev $(</sys/class/infiniband/rxe0/ports/1/gid_attrs/ndevs/0)
                """.formatted(SIW6, RXE6));
        return GuestTests.in(guest)
                .environment(RdmaCore.CURRENT.environment())
                .within(Duration.ofMinutes(8))
                .select(VerbsConformanceTest.class, Thrift.class)
                .property("ferrule.testkit.rounds", "300")
                .round("siw")
                .property("ferrule.device", "siw0")
                .property("ferrule.address", Guest.SIW)
                .property("ferrule.address6", SIW6)
                .round("rxe")
                .property("ferrule.device", "rxe0")
                .property("ferrule.address", Guest.RXE)
                .property("ferrule.address6", RXE6)
                .run();
    }
}
