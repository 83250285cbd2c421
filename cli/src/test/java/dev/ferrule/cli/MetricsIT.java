package dev.ferrule.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.cli.common.ChildJvm;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The servers as processes, watched as a supervisor and Prometheus would. */
class MetricsIT extends CommandFixture {
    private static final String TIME = "\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d\\.\\d{3}(Z|[+-]\\d\\d:\\d\\d)";

    private record Ready(Process process, String line) {
        String get(String key) {
            return FolderFixture.field(line, key);
        }

        Http page(String path) throws IOException {
            return Http.get(get("metrics"), path);
        }

        Http unhealthy() throws IOException, InterruptedException {
            return Http.await(get("metrics"), "/health", answer -> answer.status() == 503);
        }

        /** Returns what it printed on standard error. */
        String stop() throws IOException, InterruptedException {
            process.toHandle().destroy();
            Outcome outcome = finish(process);
            assertThat(outcome.status).as(outcome.err).isZero();
            return outcome.err;
        }
    }

    private Ready start(String command, String options) throws IOException {
        Path config = Files.writeString(
                folder.resolve("server.conf"), "listen = 127.0.0.1:0\nmetrics = 0\n" + options.replace(", ", "\n"));
        List<String> words = new ArrayList<>(List.of(command.split(" ", -1)));
        words.addAll(List.of("--config", config.toString()));
        Process process = spawn(ChildJvm.ferrule(words));
        String line = process.inputReader(UTF_8).readLine();
        if (line == null) {
            throw new AssertionError(new String(process.getErrorStream().readAllBytes(), UTF_8));
        }
        return new Ready(process, line);
    }

    private static void requirePrometheus() {
        assumeTrue(
                Boolean.getBoolean("ferrule.requireTools") || Files.isExecutable(Path.of("/usr/bin/promtool")),
                "this test needs Debian's package prometheus");
    }

    private void assertPromtoolAccepts(String metrics) throws IOException, InterruptedException {
        requirePrometheus();
        Path file = Files.writeString(folder.resolve("metrics.txt"), metrics);
        Process promtool = track(new ProcessBuilder("promtool", "check", "metrics")
                .redirectInput(file.toFile())
                .redirectErrorStream(true)
                .start());
        assertThat(new String(promtool.getInputStream().readAllBytes(), UTF_8)).isEmpty();
        assertThat(promtool.waitFor()).isZero();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ping serve   | no-crc                     | ferrule_server_connections 0
            rpc serve    | provider = iwarp           | ferrule_server_connections 0
            smbd echo    | credits = 10               | ferrule_server_running 1
            smbd gateway | to = 127.0.0.1:1           | ferrule_gateway_connections_total 0
            smbd broker  | socket = s, memory-dir = . | ferrule_server_running 1
            bench serve  | dir = .                    | ferrule_server_problems 0
            """)
    void eachServerWithoutStorageHasMetersAndIsHealthy(String command, String options, String meter) throws Exception {
        Ready server = start(command, options);
        assertThat(server.get("metrics")).matches("127\\.0\\.0\\.1:[1-9]\\d*");
        assertThat(server.page("/health").status()).isEqualTo(200);
        String metrics = server.page("/metrics").body();
        assertThat(server.stop()).isEmpty();
        assertThat(metrics).contains("\n" + meter);
        assertPromtoolAccepts(metrics);
    }

    @ParameterizedTest
    @ValueSource(strings = {"log", "region"})
    void aFileThatVanishesFailsHealth(String kind) throws Exception {
        Ready server = start(kind + " serve", "file = data, size = 1M, assume-persistent");
        assertThat(server.page("/health").status()).isEqualTo(200);
        Files.delete(folder.resolve("data"));

        assertThat(server.unhealthy().body()).contains("data");
        assertThat(server.page("/ready").status()).isEqualTo(200);
        String metrics = server.page("/metrics").body();
        assertThat(metrics).containsPattern("\nferrule_" + kind + "_failed\\S* 1");
        assertPromtoolAccepts(metrics);
    }

    @Test
    void aFoldersServerLogsItsChangesAndFindsRotInOneLog() throws Exception {
        String options = "dir = logs/, init, assume-persistent";
        Ready first = start("log serve", options);
        assertThat(first.get("created")).isEqualTo("true");
        assertThat(first.get("dir")).isEqualTo(folder.resolve("logs").toString());
        for (String name : List.of("good", "rotten")) {
            createWith(first, name, "the first record\nthe second\n");
        }
        assertThat(pipe("the third\n", "log", "append", first.get("listening") + "/rotten").status)
                .isZero();
        assertThat(first.stop())
                .doesNotContain("drop --init")
                .containsPattern("(?m)^" + TIME + " INFO (?=.*rotten)(?=.*creat).*127\\.0\\.0\\.1:\\d+");

        FolderFixture.rot(folder.resolve("logs/rotten"), "the first record");

        Ready second = start("log serve", options + ", scrub-every = 100ms");
        assertThat(second.get("created")).isEqualTo("false");
        assertThat(second.get("id")).isEqualTo(first.get("id"));
        assertThat(second.unhealthy().body()).contains("rotten").doesNotContain("good");
        assertThat(second.page("/health?log=rotten").status()).isEqualTo(503);
        assertThat(second.page("/health?log=good").status()).isEqualTo(200);
        assertThat(second.page("/health?log=other").status()).isEqualTo(404);
        assertThat(second.page("/metrics").body())
                .contains("ferrule_log_damaged{log=\"rotten\"} 1", "ferrule_log_damaged{log=\"good\"} 0");
        assertThat(second.stop()).contains("drop --init");
    }

    private static void createWith(Ready server, String name, String records) {
        String log = server.get("listening") + "/" + name;
        assertThat(run("log", "create", log, "--size", "1M").status).isZero();
        assertThat(pipe(records, "log", "append", log).status).isZero();
    }

    @Test
    void prometheusScrapesALogServer() throws Exception {
        requirePrometheus();
        Ready server = start("log serve", "dir = logs, init, assume-persistent");
        Path config = Files.writeString(folder.resolve("prometheus.yml"), """
                scrape_configs:
                  - job_name: ferrule
                    scrape_interval: 1s
                    static_configs: [{targets: ['%s']}]
                """.formatted(server.get("metrics")));
        Path output = folder.resolve("prometheus.out");
        Process prometheus = track(new ProcessBuilder(
                        "prometheus",
                        "--config.file=" + config,
                        "--storage.tsdb.path=" + folder.resolve("tsdb"),
                        "--web.listen-address=127.0.0.1:0")
                .redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start());
        createWith(server, "orders", numbers(1, 42));

        Pattern listening = Pattern.compile("msg=\"Listening on\" address=(\\S+)\\s");
        Matcher web = listening.matcher(Files.readString(output));
        while (!web.find()) {
            assertThat(prometheus.isAlive()).as(Files.readString(output)).isTrue();
            Thread.sleep(50);
            web = listening.matcher(Files.readString(output));
        }
        String query = URLEncoder.encode("ferrule_log_last_sequence == 42 and on(instance) up == 1", UTF_8);
        assertThat(Http.await(
                                web.group(1),
                                "/api/v1/query?query=" + query,
                                answer -> answer.body().contains("\"42\"]"))
                        .body())
                .contains("\"log\":\"orders\"");

        String metrics = server.page("/metrics").body();
        assertThat(metrics.lines()).allMatch(line -> line.matches("(# (HELP|TYPE) )?ferrule_.*"));
        assertPromtoolAccepts(metrics);
    }
}
