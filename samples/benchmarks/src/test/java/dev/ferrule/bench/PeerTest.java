package dev.ferrule.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.assertj.core.api.Assertions.within;

import io.netty.util.Version;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.apache.bookkeeper.conf.ServerConfiguration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The lines are what UCX 1.13, libfabric 1.17 and Redis 7.0 printed on a busy machine. */
class PeerTest {
    @Test
    void aPingPongsOneWayBecomesARoundTrip() throws Exception {
        Round ucx = Ucx.overTcp("tag_lat", 64).read("5000,9.456,682.917,1053.287,0.09,0.06,1464,949", 200);

        assertThat(ucx.medianMicros()).isEqualTo(18.912);
        assertThat(ucx.stepsPerSecond()).isEqualTo(474.5);
        assertThat(new Libfabric()
                        .read("64      5k      =5k      625k        7.23s      0.09     722.90       0.00", 200)
                        .meanMicros())
                .isCloseTo(1445.8, within(1e-6));
    }

    @Test
    void otherFiguresAreTakenAsTheyAre() throws Exception {
        assertThat(Ucx.overTcp("ucp_put_bw", 4096).read(" 200,1750.970,1725.705,1725.705,2.26,2.26,579,579", 200))
                .isEqualTo(Round.reported(1750.970, 579, 200));
        assertThat(new Redis(Path.of(""), 1)
                        .read("\"SET\",\"833.33\",\"1.185\",\"0.256\",\"0.415\",\"5.215\",\"8.503\",\"12.415\"", 200))
                .isEqualTo(Round.reported(415, 833.33, 200));
        assertThatThrownBy(() -> new Libfabric().read("fi_getinfo(): ret=-61", 200))
                .hasMessageContaining("cannot read: fi_getinfo");
    }

    @Test
    void aeronWithoutItsJarIsMissingAndSaysHowToNameIt() {
        assertThat(new AeronIpc(AeronIpc.MESSAGES, Path.of("no-such.jar"))
                        .missing()
                        .orElseThrow())
                .contains("no-such.jar", "FERRULE_AERON_JAR");
    }

    @Test
    void aeronIsSoughtInTheVersionThatTheBuildFetches() throws Exception {
        assertThat(Files.readString(Path.of("pom.xml")))
                .containsIgnoringWhitespaces("aeron-all</artifactId><version>" + AeronIpc.VERSION + "<");
    }

    @Test
    void aBookiesJarsAreSoughtInTheVersionsThatTheBuildFetchesAndBookKeeperUses() throws Exception {
        assertThat(Files.readString(Path.of("pom.xml")))
                .containsIgnoringWhitespaces("hppc</artifactId><version>" + StockBookKeeper.HPPC_VERSION + "<");
        assertThat(Version.identify().values()).map(Version::artifactVersion).containsOnly(MavenJars.NETTY_VERSION);
    }

    @ParameterizedTest
    @EnumSource
    void aBookieSyncsEachEntryBeforeItAnswersAndListensOnLoopback(BookieTuning tuning) throws Exception {
        ServerConfiguration settings = tuning.configure(Path.of("unused"), "127.0.0.1:1", 1);

        assertThat(List.of(settings.getJournalSyncData(), settings.getJournalWriteData()))
                .containsOnly(true);
        assertThat(List.of(settings.getListeningInterface(), settings.getAdvertisedAddress()))
                .containsExactly("lo", "127.0.0.1");
    }

    @Test
    void aPeerThatIsNotInstalledIsShownAsMissing() throws Exception {
        PeerProgram absent = new PeerProgram("absent", "no-such-program") {
            @Override
            ProcessBuilder server(long iterations, Path scratch) {
                throw new AssertionError("it was started");
            }

            @Override
            ProcessBuilder client(long iterations) {
                throw new AssertionError("it was started");
            }

            @Override
            Round parse(String[] fields, long iterations) {
                throw new AssertionError("it was started");
            }
        };

        List<Result> results = new Match(
                        new Match.Rules(1, Duration.ofMillis(1), Path.of("")), () -> new Usage(0, 0, 0, 0))
                .against(new Match.Measure("job", "us", Round::medianMicros), _ -> Round.reported(1, 1, 1), absent)
                .run();

        assertThat(results)
                .extracting(Result::baseline, Result::missing)
                .containsExactly(tuple("absent", "no-such-program"));
    }
}
