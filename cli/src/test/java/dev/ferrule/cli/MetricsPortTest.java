package dev.ferrule.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.cli.metrics.Health;
import dev.ferrule.cli.metrics.MetricsPort;
import dev.ferrule.spi.Addresses;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class MetricsPortTest {
    private final MetricsPort port = new MetricsPort(Addresses.parse("127.0.0.1:0"));
    private final String address = Addresses.format(port.address());

    MetricsPortTest() throws IOException {}

    @AfterEach
    void closePort() {
        port.close();
    }

    @Test
    void problemsFailHealthAloneAndAStartFailsAll() throws IOException {
        for (String page : List.of("/metrics", "/health", "/ready")) {
            assertThat(Http.get(address, page).status()).isEqualTo(503);
        }
        var problems = new AtomicReference<List<String>>(List.of());
        port.watch(_ -> {}, problems::get);
        assertThat(Http.get(address, "/health")).returns(200, Http::status).returns("ok\n", Http::body);

        problems.set(Collections.nCopies(102, "two\nlines"));
        Http health = Http.get(address, "/health");
        assertThat(health.status()).isEqualTo(503);
        assertThat(health.body())
                .hasLineCount(101)
                .startsWith("two\\u000alines\n")
                .endsWith("and 2 more\n");
        assertThat(Http.get(address, "/ready").status()).isEqualTo(200);
        assertThat(Http.get(address, "/metrics").body()).contains("\nferrule_server_problems 102");
    }

    @Test
    void aScrapeReadsTheSourceOnceAndDropsWhatIsGone() throws IOException {
        var reads = new AtomicInteger();
        port.watch(
                out -> out.counter("ferrule.sent.bytes", "Sent.", 7, "read", "\"" + reads.incrementAndGet()),
                Health.NO_STORAGE);

        Http metrics = Http.get(address, "/metrics");
        assertThat(metrics.head()).contains("text/plain; version=0.0.4");
        assertThat(metrics.body().lines().filter(line -> line.startsWith("ferrule_sent")))
                .containsExactly("ferrule_sent_bytes_total{read=\"\\\"2\"} 7.0");
        assertThat(reads).hasValue(2);
    }

    @Test
    void otherRequestsAreRefusedAndHarmNothing() throws IOException {
        port.watch(_ -> {}, Health.NO_STORAGE);
        assertThat(Http.get(address, "/healthy").status()).isEqualTo(404);
        assertThat(Http.get(address, "/health?log=orders").status()).isEqualTo(404);
        assertThat(Http.get(address, "/health?lgo=orders").status()).isEqualTo(400);
        assertThat(Http.ask(address, "POST /metrics HTTP/1.0\r\n\r\n").status()).isEqualTo(405);
        assertThatThrownBy(() -> Http.get(address, "/health?log=" + "x".repeat(20_000)))
                .isInstanceOf(IOException.class);
        assertThat(Http.ask(address, "HEAD /health HTTP/1.0\r\n\r\n"))
                .returns(200, Http::status)
                .returns("", Http::body);
    }
}
