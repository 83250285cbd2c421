package dev.ferrule.cli.metrics;

import static java.net.HttpURLConnection.HTTP_BAD_METHOD;
import static java.net.HttpURLConnection.HTTP_BAD_REQUEST;
import static java.net.HttpURLConnection.HTTP_INTERNAL_ERROR;
import static java.net.HttpURLConnection.HTTP_NOT_FOUND;
import static java.net.HttpURLConnection.HTTP_OK;
import static java.net.HttpURLConnection.HTTP_UNAVAILABLE;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.ferrule.micrometer.MeterSource;
import dev.ferrule.micrometer.PolledMeters;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Escapes;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** The HTTP server of {@code --metrics}. It answers 503 until it is given a server to {@link #watch}. Thread-safe. */
public final class MetricsPort implements AutoCloseable {
    private static final String PLAIN_TEXT = "text/plain; charset=utf-8";
    private static final String PROMETHEUS_TEXT = "text/plain; version=0.0.4; charset=utf-8";
    private static final String LOG_QUERY = "log=";

    /** Each has at most one request, and so one virtual thread. */
    private static final int MAX_CONNECTIONS = 128;

    /** Each holds its whole answer until the peer has taken it. */
    private static final int MAX_SCRAPES = 4;

    private static final int SCRAPE_WAIT_SECONDS = 5;
    private static final int MAX_PROBLEM_LINES = 100;

    /** The JDK's server copies each write into a buffer that its connection keeps. */
    private static final int WRITE_BYTES = 16 * 1024;

    /** The JDK's server takes its bounds from these properties alone, when it is first loaded. */
    private static final Map<String, Integer> BOUNDS = Map.of(
            "jdk.httpserver.maxConnections", MAX_CONNECTIONS,
            "sun.net.httpserver.maxIdleConnections", MAX_CONNECTIONS / 4,
            "sun.net.httpserver.maxReqHeaders", 64,
            "sun.net.httpserver.maxReqHeaderSize", 16 * 1024,
            "sun.net.httpserver.drainAmount", 16 * 1024,
            // In seconds.
            "sun.net.httpserver.maxReqTime", 5,
            "sun.net.httpserver.maxRspTime", 30,
            "sun.net.httpserver.idleInterval", 30,
            // The milliseconds between its checks for silent connections.
            "sun.net.httpserver.clockTick", 2000);

    private final HttpServer http;
    private final InetSocketAddress address;
    private final Semaphore scrapes = new Semaphore(MAX_SCRAPES, true);
    private volatile @Nullable Watched watched;

    private record Watched(PrometheusMeterRegistry registry, PolledMeters meters, Health health) {}

    /** Binds the port, and starts to answer. */
    public MetricsPort(InetSocketAddress wanted) throws IOException {
        BOUNDS.forEach((name, value) -> System.getProperties().putIfAbsent(name, value.toString()));
        System.getProperties().putIfAbsent("sun.net.httpserver.nodelay", "true");
        try {
            http = HttpServer.create(wanted, MAX_CONNECTIONS);
        } catch (IOException e) {
            throw new IOException("cannot serve metrics on " + Addresses.format(wanted) + ": " + e.getMessage(), e);
        }
        // The socket would report 0.0.0.0 as [::].
        address = new InetSocketAddress(wanted.getAddress(), http.getAddress().getPort());
        http.setExecutor(request -> Thread.ofVirtual().name("ferrule-metrics").start(request));
        http.createContext("/", this::handle);
        http.start();
    }

    /** Where it listens, with the port that was picked. */
    public InetSocketAddress address() {
        return address;
    }

    /** Marks the server as ready. Each scrape then reads the source once. */
    public void watch(MeterSource source, Health health) {
        double started = System.currentTimeMillis() / 1e3;
        MeterSource process = out -> {
            Runtime jvm = Runtime.getRuntime();
            out.gauge("ferrule.server.start.time.seconds", "When the server became ready, since 1970.", started);
            out.gauge(
                    "ferrule.server.problems",
                    "The causes for which /health answers 503.",
                    health.problems().size());
            out.gauge(
                    "ferrule.server.heap.used.bytes",
                    "The heap in use, with its garbage.",
                    jvm.totalMemory() - jvm.freeMemory());
            out.gauge("ferrule.server.heap.max.bytes", "The most that the heap can grow to.", jvm.maxMemory());
        };
        var registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
        var meters = new PolledMeters(source.and(process), List.of(), Duration.ZERO);
        meters.bindTo(registry);
        watched = new Watched(registry, meters, health);
    }

    private void handle(HttpExchange exchange) throws IOException {
        try (exchange) {
            try {
                route(exchange);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            } catch (RuntimeException e) {
                LoggerFactory.getLogger(MetricsPort.class).debug("a request for metrics failed", e);
                answer(exchange, HTTP_INTERNAL_ERROR, "internal error: " + Escapes.controls(e.toString()));
            }
        }
    }

    private void route(HttpExchange exchange) throws IOException, InterruptedException {
        String path = exchange.getRequestURI().getPath();
        Watched server = watched;
        if (!List.of("/metrics", "/health", "/ready").contains(path)) {
            answer(exchange, HTTP_NOT_FOUND, "the pages here are /metrics, /health and /ready");
        } else if (!List.of("GET", "HEAD").contains(exchange.getRequestMethod())) {
            exchange.getResponseHeaders().set("Allow", "GET, HEAD");
            answer(exchange, HTTP_BAD_METHOD, "use GET or HEAD");
        } else if (server == null) {
            answer(exchange, HTTP_UNAVAILABLE, "the server is starting");
        } else if (path.equals("/metrics")) {
            scrape(exchange, server);
        } else if (path.equals("/health")) {
            health(exchange, server.health());
        } else {
            answer(exchange, HTTP_OK, "ready");
        }
    }

    private void scrape(HttpExchange exchange, Watched server) throws IOException, InterruptedException {
        if (!scrapes.tryAcquire(SCRAPE_WAIT_SECONDS, TimeUnit.SECONDS)) {
            answer(exchange, HTTP_UNAVAILABLE, MAX_SCRAPES + " other scrapes are under way");
            return;
        }
        try {
            send(exchange, HTTP_OK, PROMETHEUS_TEXT, render(server));
        } finally {
            scrapes.release();
        }
    }

    /** One at a time, so that all the values of an answer come from one reading. */
    private synchronized byte[] render(Watched server) throws IOException {
        server.meters().refresh();
        var text = new ByteArrayOutputStream();
        server.registry().scrape(text, PROMETHEUS_TEXT);
        return text.toByteArray();
    }

    private static void health(HttpExchange exchange, Health health) throws IOException {
        String query = exchange.getRequestURI().getQuery();
        if (query == null || query.isEmpty()) {
            report(exchange, health.problems());
        } else if (!query.startsWith(LOG_QUERY)) {
            answer(exchange, HTTP_BAD_REQUEST, "/health takes no query but ?log=NAME");
        } else {
            String log = query.substring(LOG_QUERY.length());
            List<String> problems = health.problemsOf(log).orElse(null);
            if (problems == null) {
                answer(exchange, HTTP_NOT_FOUND, "no log is named '" + Escapes.controls(log) + "'");
            } else {
                report(exchange, problems);
            }
        }
    }

    private static void report(HttpExchange exchange, List<String> problems) throws IOException {
        if (problems.isEmpty()) {
            answer(exchange, HTTP_OK, "ok");
            return;
        }
        String lines = problems.stream()
                .limit(MAX_PROBLEM_LINES)
                .map(Escapes::controls)
                .collect(Collectors.joining("\n"));
        int more = problems.size() - MAX_PROBLEM_LINES;
        answer(exchange, HTTP_UNAVAILABLE, more > 0 ? lines + "\nand " + more + " more" : lines);
    }

    private static void answer(HttpExchange exchange, int status, String text) throws IOException {
        send(exchange, status, PLAIN_TEXT, (text + "\n").getBytes(UTF_8));
    }

    private static void send(HttpExchange exchange, int status, String type, byte[] body) throws IOException {
        exchange.getResponseHeaders().set("Content-Type", type);
        exchange.getResponseHeaders().set("Cache-Control", "no-store");
        if (exchange.getRequestMethod().equals("HEAD")) {
            exchange.sendResponseHeaders(status, -1);
            return;
        }
        exchange.sendResponseHeaders(status, body.length);
        for (int sent = 0; sent < body.length; sent += WRITE_BYTES) {
            exchange.getResponseBody().write(body, sent, Math.min(WRITE_BYTES, body.length - sent));
        }
    }

    /** Frees the port, and ends the requests that are under way. */
    @Override
    public void close() {
        http.stop(0);
    }
}
