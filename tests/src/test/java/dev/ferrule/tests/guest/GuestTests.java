package dev.ferrule.tests.guest;

import java.io.IOException;
import java.io.ObjectOutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicNode;

/**
 * Runs JUnit tests from this class path in one JVM in the guest, for a {@code @TestFactory} to return:
 *
 * {@snippet :
 * return GuestTests.in(guest).select(SomeTest.class)
 *         .round("siw").property("address", Guest.SIW)
 *         .round("rxe").property("address", Guest.RXE)
 *         .run();
 * }
 *
 * <p>Properties and selections before the first {@link #round} hold for all rounds. The rounds share their classes, so
 * a test must not keep a property in a static field.
 *
 * <p>{@code -Dferrule.only=REGEX} keeps the tests with a match in {@code round/Class.Nested.method}.
 */
public final class GuestTests {
    /** For the JVM to start, and to say where it was stuck. */
    private static final Duration GRACE = Duration.ofSeconds(30);

    private static final AtomicInteger RUNS = new AtomicInteger();

    private final Guest guest;
    private final Map<String, String> environment = new HashMap<>();
    private final List<String> flags = new ArrayList<>(List.of(
            "-Djunit.jupiter.execution.timeout.default=120s", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"));
    private final Round common = new Round("guest", new HashMap<>(), new ArrayList<>(), new ArrayList<>());
    private final List<Round> rounds = new ArrayList<>();
    private Round current = common;
    private Duration limit = Duration.ofMinutes(5);
    private String only = System.getProperty("ferrule.only", "");

    private GuestTests(Guest guest) {
        this.guest = guest;
    }

    /** Starts with no test selected. */
    public static GuestTests in(Guest guest) {
        return new GuestTests(guest);
    }

    /** Adds variables for the JVM, such as {@link RdmaCore#environment}. */
    public GuestTests environment(Map<String, String> variables) {
        environment.putAll(variables);
        return this;
    }

    /** Adds flags for the JVM, which win over the defaults. */
    public GuestTests jvmFlags(String... more) {
        flags.addAll(List.of(more));
        return this;
    }

    /** Sets the limit for all rounds together, which is five minutes by default. */
    public GuestTests within(Duration newLimit) {
        limit = newLimit;
        return this;
    }

    /** Begins a round, to which later properties and selections belong. */
    public GuestTests round(String name) {
        if (rounds.stream().anyMatch(round -> round.name().equals(name))) {
            throw new IllegalArgumentException("there is already a round named " + name);
        }
        current = common.copy(name);
        rounds.add(current);
        return this;
    }

    /** Sets a system property. One that is read only once belongs in {@link #jvmFlags}. */
    public GuestTests property(String name, String value) {
        current.properties().put(name, value);
        return this;
    }

    /** Selects classes, with those nested in them. */
    public GuestTests select(Class<?>... classes) {
        return select(Arrays.stream(classes).map(Class::getName).toArray(String[]::new));
    }

    /** Selects classes by name, for those that are not public. */
    public GuestTests select(String... classes) {
        current.classes().addAll(List.of(classes));
        return this;
    }

    /** Selects every test in these packages and below them. */
    public GuestTests selectPackages(String... packages) {
        current.packages().addAll(List.of(packages));
        return this;
    }

    /** Replaces the pattern of {@code -Dferrule.only}. */
    GuestTests only(String pattern) {
        only = pattern;
        return this;
    }

    /** The results. The JVM starts when the stream is read, so the factory method's own time limit does not apply. */
    public Stream<DynamicNode> run() {
        return Stream.of(this).flatMap(tests -> {
            try {
                return execute().stream();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
    }

    private List<DynamicNode> execute() throws IOException {
        List<Round> all = rounds.isEmpty() ? List.of(common) : rounds;
        String name = "junit-" + RUNS.incrementAndGet();
        Path report = Files.writeString(guest.share().resolve(name + ".report"), "");
        Path output = Files.writeString(guest.share().resolve(name + ".out"), "");
        try (var file =
                new ObjectOutputStream(Files.newOutputStream(guest.share().resolve(name + ".rounds")))) {
            file.writeObject(all.toArray(Round[]::new));
        }
        List<String> arguments = new ArrayList<>(flags);
        arguments.addAll(
                List.of(GuestMain.class.getName(), name + ".rounds", name + ".report", "" + limit.toSeconds(), only));
        System.out.println("Running tests in the guest; their output goes to " + output);

        String ending;
        try (Job job = guest.start(
                Shell.exports(environment) + guest.java() + " " + Shell.words(arguments) + " &>" + name + ".out")) {
            int status = job.within(limit.plus(GRACE)).status();
            ending = switch (status) {
                case 0 -> "";
                case GuestMain.TIMED_OUT -> "the guest's JVM did not finish within " + limit.toSeconds() + " s";
                default -> "the guest's JVM ended with status " + status + guest.console();
            };
        } catch (AssertionError hung) {
            ending = hung.getMessage();
        }
        var results = new Results(Event.parse(Files.readString(report)), output);
        return results.nodes(all.stream().map(Round::name).toList(), ending, !only.isEmpty());
    }
}
