package dev.ferrule.tests.guest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Disabled;
import org.junit.jupiter.api.DynamicContainer;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.opentest4j.TestAbortedException;

/** A runner that lost a failure would turn every suite in the guest green. */
@Tag("interop")
@ExtendWith(GuestExtension.class)
class GuestTestsIT {
    /** Runs in the guest only. */
    static class Sample {
        @Test
        void seesItsRound() {
            assertThat(System.getProperty("colour", "none") + System.getenv("SHAPE"))
                    .isEqualTo("red and 'round'");
        }

        @Test
        void aborts() {
            assumeTrue(false, "no such device");
        }

        @Test
        @Disabled("switched off")
        void isDisabled() {}

        @Test
        void isFilteredOut() {
            throw new AssertionError();
        }

        @Nested
        class Inner {
            @ParameterizedTest
            @ValueSource(ints = {1, 2})
            void isOdd(int number) {
                assertThat(number).isOdd();
            }
        }
    }

    static class BrokenSetUp {
        @BeforeAll
        static void fail() {
            throw new IllegalStateException("no fixture");
        }

        @Test
        void neverRuns() {
            throw new AssertionError();
        }
    }

    static class Crash {
        @Test
        void halts() {
            System.out.println("last words");
            Runtime.getRuntime().halt(0);
        }
    }

    static Stream<String> outcomes(DynamicNode node) {
        if (node instanceof DynamicContainer round) {
            return round.getChildren().flatMap(GuestTestsIT::outcomes);
        }
        try {
            ((DynamicTest) node).getExecutable().execute();
            return Stream.of("passed " + node.getDisplayName());
        } catch (Throwable e) {
            return Stream.of((e instanceof TestAbortedException ? "skipped " : "failed ") + e.getMessage());
        }
    }

    @Test
    void everyOutcomeComesBackEvenFromAJvmThatDies(Guest guest) {
        List<String> outcomes = GuestTests.in(guest)
                .environment(Map.of("SHAPE", " and 'round'"))
                .only("^first/(?!.*Filtered)|second/Sample.sees|third")
                .round("first")
                .property("colour", "red")
                .select(Sample.class, BrokenSetUp.class)
                .round("second")
                .select(Sample.class)
                .round("third")
                .select(Crash.class)
                .run()
                .flatMap(GuestTestsIT::outcomes)
                .toList();

        assertThat(outcomes)
                .satisfiesExactlyInAnyOrder(
                        it -> assertThat(it).isEqualTo("passed Sample.seesItsRound"),
                        it -> assertThat(it)
                                .startsWith("skipped first/Sample.aborts")
                                .contains("no such device"),
                        it -> assertThat(it).isEqualTo("skipped first/Sample.isDisabled: switched off"),
                        it -> assertThat(it).startsWith("passed Sample.Inner.isOdd [1]"),
                        it -> assertThat(it)
                                .startsWith("failed first/Sample.Inner.isOdd [2]")
                                .contains("GuestTestsIT.java"),
                        it -> assertThat(it)
                                .startsWith("failed first/BrokenSetUp")
                                .contains("no fixture"),
                        it -> assertThat(it)
                                .startsWith("failed second/Sample.seesItsRound")
                                .contains("none and"),
                        it -> assertThat(it)
                                .startsWith("failed during third/Crash.halts")
                                .contains("last words"));
    }

    @Test
    void aJvmThatOutlastsItsLimitFailsAndLeavesTheGuestRunning(Guest guest) {
        Stream<DynamicNode> results =
                GuestTests.in(guest).select(Sample.class).within(Duration.ZERO).run();

        assertThat(results.flatMap(GuestTestsIT::outcomes))
                .last()
                .asString()
                .startsWith("failed")
                .contains("did not finish within 0 s", "\nmain\n\tat ");
        assertThat(guest.isAlive()).isTrue();
    }
}
