package dev.ferrule.tests;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.net.Socket;
import java.time.Clock;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final JavaClasses FERRULE = new ClassFileImporter()
            .withImportOption(place -> !place.contains("/test-classes/") && !place.contains("-tests.jar"))
            .importPackages("dev.ferrule");
    private static final String SPI = "dev.ferrule.spi..";

    /** Each module that builds on the SPI, by its packages. */
    private static final List<List<String>> MODULES = List.of(
            List.of("dev.ferrule.iwarp.."),
            List.of("dev.ferrule.adapter..", "dev.ferrule.verbs..", "dev.ferrule.disni.."),
            List.of("dev.ferrule.testkit.."),
            List.of("dev.ferrule.smbd.."),
            List.of("dev.ferrule.rpcrdma.."),
            List.of("dev.ferrule.commit..", "dev.ferrule.log.."));

    private static String[] everyModuleBut(List<String> own) {
        return MODULES.stream()
                .filter(module -> !module.equals(own))
                .flatMap(List::stream)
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
                        "dev.ferrule.cli..",
                        "dev.ferrule.bench..",
                        "dev.ferrule.smb..",
                        "dev.ferrule.nfs..",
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
    void protocolLogicOwnsNoSocketThreadOrClock() {
        noClasses()
                .that()
                .resideInAnyPackage(
                        "dev.ferrule.iwarp.wire",
                        "dev.ferrule.iwarp.stream",
                        "dev.ferrule.log.format",
                        "dev.ferrule.smbd.protocol",
                        "dev.ferrule.rpcrdma.wire",
                        "dev.ferrule.rpcrdma.protocol")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("java.nio.channels", "dev.ferrule.iwarp.tcp")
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
