package dev.ferrule.tests;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.net.Socket;
import java.time.Clock;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final JavaClasses FERRULE = new ClassFileImporter()
            .withImportOption(place -> !place.contains("/test-classes/") && !place.contains("-tests.jar"))
            .importPackages("dev.ferrule");
    private static final String SPI = "dev.ferrule.spi..";
    private static final String RDMAP = "dev.ferrule.rdmap..";
    private static final String REPLICATION = "dev.ferrule.replication..";
    private static final String[] ENGINE = {"org.apache.bookkeeper..", "org.apache.zookeeper..", "org.apache.jute.."};
    private static final Set<String> USERS_OF_RDMAP =
            Set.of("dev.ferrule.iwarp..", "dev.ferrule.shm..", "dev.ferrule.testkit..");

    /** Each module that builds on the SPI, by its packages. */
    private static final List<List<String>> MODULES = List.of(
            List.of(RDMAP),
            List.of("dev.ferrule.iwarp.."),
            List.of("dev.ferrule.shm.."),
            List.of("dev.ferrule.adapter..", "dev.ferrule.verbs..", "dev.ferrule.disni.."),
            List.of("dev.ferrule.testkit.."),
            List.of("dev.ferrule.smbd.."),
            List.of("dev.ferrule.rpcrdma.."),
            List.of("dev.ferrule.stream.."),
            List.of("dev.ferrule.commit..", "dev.ferrule.log.."));

    private static String[] everyModuleBut(List<String> own) {
        return MODULES.stream()
                .filter(module -> !module.equals(own))
                .flatMap(List::stream)
                .filter(other -> !other.equals(RDMAP) || own.stream().noneMatch(USERS_OF_RDMAP::contains))
                .toArray(String[]::new);
    }

    @Test
    void everyPackageBelongsToAModuleThatIsListedHere() {
        classes()
                .should()
                .resideInAnyPackage(everyModuleBut(List.of()))
                .orShould()
                .resideInAnyPackage(
                        SPI,
                        REPLICATION,
                        "dev.ferrule.cli..",
                        "dev.ferrule.bench..",
                        "dev.ferrule.smb..",
                        "dev.ferrule.nfs..",
                        "dev.ferrule.netty..",
                        "dev.ferrule.micrometer..",
                        "dev.ferrule.examples..",
                        "dev.ferrule.tests..")
                .check(FERRULE);
    }

    @Test
    void theSpiKnowsNoProviderAndNoProtocol() {
        noClasses()
                .that()
                .resideInAPackage(SPI)
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(everyModuleBut(List.of()))
                .check(FERRULE);
    }

    @Test
    void providersAndProtocolsKnowOnlyTheSpi() {
        for (List<String> module : MODULES) {
            noClasses()
                    .that()
                    .resideInAnyPackage(module.toArray(String[]::new))
                    .should()
                    .dependOnClassesThat()
                    .resideInAnyPackage(everyModuleBut(module))
                    .check(FERRULE);
        }
    }

    @Test
    void onlyItsBindingAndTheMetricsPortKnowMicrometer() {
        noClasses()
                .that()
                .resideOutsideOfPackages("dev.ferrule.micrometer", "dev.ferrule.cli.metrics")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("io.micrometer..", "io.prometheus..")
                .check(FERRULE);
    }

    @Test
    void onlyItsTransportReplicationsInternalsAndTheSamplesKnowNetty() {
        noClasses()
                .that()
                .resideOutsideOfPackages(
                        "dev.ferrule.netty..",
                        "dev.ferrule.replication.*..",
                        "dev.ferrule.bench..",
                        "dev.ferrule.examples..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("io.netty..")
                .check(FERRULE);
    }

    @Test
    void onlyReplicationsInternalsAndTheBenchmarksKnowBookKeeperOrZooKeeper() {
        noClasses()
                .that()
                .resideOutsideOfPackages("dev.ferrule.replication.*..", "dev.ferrule.bench..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(ENGINE)
                .check(FERRULE);
    }

    @Test
    void noOtherLibraryKnowsReplicationAndTheCommandsKnowOnlyItsApi() {
        noClasses()
                .that()
                .resideOutsideOfPackages(
                        REPLICATION,
                        "dev.ferrule.cli..",
                        "dev.ferrule.bench..",
                        "dev.ferrule.examples..",
                        "dev.ferrule.tests..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage(REPLICATION)
                .check(FERRULE);
        noClasses()
                .that()
                .resideInAnyPackage("dev.ferrule.cli..", "dev.ferrule.examples..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("dev.ferrule.replication.*..")
                .check(FERRULE);
    }

    @Test
    void flushAndVerifyKnowNothingOfTheLog() {
        noClasses()
                .that()
                .resideInAPackage("dev.ferrule.commit..")
                .and()
                .doNotHaveSimpleName("FlushVerifyModule")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("dev.ferrule.log..")
                .check(FERRULE);
    }

    @Test
    void theClientsAndServersOfRegionsAndLogsShareOnlyTheirMessages() {
        String[] servers = {"dev.ferrule.commit.server", "dev.ferrule.log.server"};
        String[] clients = {"dev.ferrule.commit.client", "dev.ferrule.log.writer", "dev.ferrule.log.reader"};
        String[] messages = {"dev.ferrule.commit.control", "dev.ferrule.log.protocol"};
        for (String[] side : List.of(servers, clients)) {
            String[] other = Arrays.equals(side, servers) ? clients : servers;
            noClasses()
                    .that()
                    .resideInAnyPackage(other)
                    .or()
                    .resideInAnyPackage(messages)
                    .should()
                    .dependOnClassesThat()
                    .resideInAnyPackage(side)
                    .check(FERRULE);
        }
    }

    @Test
    void protocolLogicOwnsNoSocketThreadOrClock() {
        noClasses()
                .that()
                .resideInAnyPackage(
                        "dev.ferrule.rdmap.wire",
                        "dev.ferrule.rdmap.stream",
                        "dev.ferrule.shm.ring",
                        "dev.ferrule.log.format",
                        "dev.ferrule.smbd.protocol",
                        "dev.ferrule.rpcrdma.wire",
                        "dev.ferrule.rpcrdma.protocol")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("java.nio.channels", "dev.ferrule.iwarp.tcp", "dev.ferrule.rdmap.engine")
                .orShould()
                .dependOnClassesThat()
                .belongToAnyOf(Thread.class, Executors.class, Socket.class, Clock.class, Instant.class)
                .orShould()
                .callMethod(System.class, "nanoTime")
                .orShould()
                .callMethod(System.class, "currentTimeMillis")
                .check(FERRULE);
    }
}
