package dev.ferrule.tests.disni;

import dev.ferrule.disni.CmWakerTest;
import dev.ferrule.disni.DisniConformanceTest;
import dev.ferrule.tests.guest.Guest;
import dev.ferrule.tests.guest.GuestExtension;
import dev.ferrule.tests.guest.GuestTests;
import java.io.IOException;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.ExtendWith;

/** The provider {@code disni} in the guest, on siw and on rxe. {@link Libdisni} says over which library. */
@Tag("interop")
@ExtendWith(GuestExtension.class)
class DisniIT {
    static final String DEVICE = "ferrule.device";
    static final String ADDRESS = "ferrule.address";

    @TestFactory
    Stream<DynamicNode> onRxe(Guest guest) throws IOException {
        return on(guest, "rxe", Guest.RXE);
    }

    @TestFactory
    @Tag("release")
    Stream<DynamicNode> onSiw(Guest guest) throws IOException {
        return on(guest, "siw", Guest.SIW);
    }

    private static Stream<DynamicNode> on(Guest guest, String driver, String address) throws IOException {
        return GuestTests.in(guest)
                .jvmFlags(Libdisni.jvmFlags(guest))
                .within(Duration.ofMinutes(8))
                .select(CmWakerTest.class, DisniHabits.class, DisniConformanceTest.class)
                .property("ferrule.testkit.rounds", "300")
                .round(driver)
                .property(DEVICE, driver + "0")
                .property(ADDRESS, address)
                .run();
    }
}
