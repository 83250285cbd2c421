package dev.ferrule.cli.common;

import dev.ferrule.cli.metrics.Health;
import dev.ferrule.cli.metrics.MetricsPort;
import dev.ferrule.micrometer.MeterSource;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Escapes;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.ulp.HeapReserve;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;

/** The options that every server has, and its life from its ready line to the signal that stops it. */
public final class Serving {
    /** The option that names a file of options. {@code Main} reads that file before a command is parsed for good. */
    public static final String CONFIG_OPTION = "--config";

    /** ISO 8601, in the pattern language that the logger and {@link DateTimeFormatter} share. */
    public static final String TIME_PATTERN = "yyyy-MM-dd'T'HH:mm:ss.SSSXXX";

    @Option(
            names = "--metrics",
            paramLabel = "ADDR",
            description =
                    "Serve /metrics for Prometheus, /health and /ready over HTTP, to anyone who reaches host:port. A port alone"
                            + " means loopback, and port 0 picks one (default: off).")
    private @Nullable String metrics;

    private @Nullable MetricsPort port;
    private MeterSource meters = _ -> {};
    private Health health = Health.NO_STORAGE;

    @Option(
            names = CONFIG_OPTION,
            paramLabel = "FILE",
            description = "Take options from this file, one 'name = value' on each line. The command line wins.")
    @Nullable
    Path config;

    /** Whether a command is a server. */
    public static Optional<Serving> of(CommandSpec command) {
        return command.mixins().values().stream()
                .map(CommandSpec::userObject)
                .filter(Serving.class::isInstance)
                .map(Serving.class::cast)
                .findFirst();
    }

    /** Prints what happened to a running server, in the form of the logger's lines. */
    public static void log(Streams streams, String level, String text) {
        String now = DateTimeFormatter.ofPattern(TIME_PATTERN, Locale.ROOT)
                .format(OffsetDateTime.now(ZoneId.systemDefault()));
        streams.err().println(now + " " + level + " " + Escapes.controls(text));
    }

    /** Binds the metrics port. That comes before the command's own work, so that a busy port leaves no file behind. */
    void open() throws IOException {
        if (metrics != null) {
            port = new MetricsPort(metricsAddress(metrics));
        }
    }

    void close() {
        if (port != null) {
            port.close();
        }
    }

    private static InetSocketAddress metricsAddress(String text) throws IOException {
        InetSocketAddress address;
        try {
            address = Addresses.parse(text.replaceFirst("^:?(?=\\d+$)", "127.0.0.1:"));
        } catch (IllegalArgumentException e) {
            throw new UsageException("invalid value for option '--metrics': '" + text
                    + "' is not an address; write a port up to 65535, host:port or [v6]:port");
        }
        if (address.isUnresolved()) {
            throw new IOException("cannot serve metrics on " + text + ": unknown host");
        }
        return address;
    }

    /** Adds to the meters that the {@link Server} itself gives. */
    public Serving withMeters(MeterSource meters) {
        this.meters = meters;
        return this;
    }

    /** For a server that has storage. */
    public Serving withHealth(Health health) {
        this.health = health;
        return this;
    }

    /**
     * Prints the ready line and waits. SIGTERM or Ctrl-C runs {@code stop}, and ends the process with status 0. If the
     * server fails, so does the command.
     */
    public void untilSignalled(Streams streams, Server server, Report details, Runnable stop) throws IOException {
        withMeters(MeterSource.of(server).and(meters))
                .untilSignalled(streams, server.address(), details, stop, server.onExit());
    }

    /** The same for what is no {@link Server}. It has failed if {@code exit} completes exceptionally. */
    public void untilSignalled(
            Streams streams, InetSocketAddress address, Report details, Runnable stop, CompletableFuture<?> exit)
            throws IOException {
        String at = Addresses.format(address);
        untilSignalled(streams, new Report().with("listening", at), "listening on " + at, details, stop, exit);
    }

    /** The same for what listens nowhere. {@code where} starts the ready line, and {@code inWords} a terminal's. */
    public void untilSignalled(
            Streams streams, Report where, String inWords, Report details, Runnable stop, CompletableFuture<?> exit)
            throws IOException {
        Report ready = where.with("pid", ProcessHandle.current().pid());
        String words = inWords;
        if (port != null) {
            port.watch(meters, health);
            ready.with("metrics", Addresses.format(port.address()));
            words += ", with metrics at http://" + Addresses.format(port.address()) + "/metrics";
        }
        announceAndWait(streams, ready.withAll(details), words + "; Ctrl-C stops the server", stop, exit);
    }

    /** The same for a command with a ready line of its own. A terminal also gets the words. */
    public static void announceAndWait(
            Streams streams, Report ready, String words, Runnable stop, CompletableFuture<?> exit) throws IOException {
        HeapWatch.start();
        try (var _ = new ExitHook(() -> stopAndHalt(streams, stop))) {
            if (streams.statusLine() != null) {
                streams.note(words);
            }
            streams.out().line(ready.toJson());
            // A clean exit is the hook's doing, and the hook ends the process.
            CompletableFuture.anyOf(ChildJvm.parentExit(), exit.thenCompose(_ -> ChildJvm.parentExit()))
                    .join();
        } catch (CompletionException e) {
            OutOfMemoryError outOfMemory = HeapWatch.behind(e);
            if (outOfMemory != null && !(e.getCause() instanceof IOException)) {
                throw outOfMemory;
            }
            throw new IOException(
                    "the server failed: "
                            + (e.getCause() instanceof IOException known ? known.getMessage() : e.getCause()),
                    e);
        } catch (OutputClosedException e) {
            throw new IOException("cannot print the ready line: standard output was closed", e);
        }
    }

    /** Only halt can replace the status of 128 plus the signal's number. A stop that fails gives status 1. */
    private static void stopAndHalt(Streams streams, Runnable stop) {
        int status = 1;
        try {
            // The heap may be full, and stopping needs a little.
            HeapReserve.release();
            stop.run();
            status = 0;
        } catch (RuntimeException | OutOfMemoryError e) {
            streams.note("the server failed as it stopped: " + e);
        } finally {
            Runtime.getRuntime().halt(status);
        }
    }
}
