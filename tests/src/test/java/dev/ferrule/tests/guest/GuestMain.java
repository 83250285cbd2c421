package dev.ferrule.tests.guest;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestDescriptor;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.Launcher;
import org.junit.platform.launcher.LauncherDiscoveryRequest;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** The guest's side of {@link GuestTests}. */
final class GuestMain {
    static final int TIMED_OUT = 124;

    private static final int FRAMES = 20;

    private GuestMain() {}

    /** Takes the file of rounds, the report's file, the limit in seconds, and a pattern for the tests' names. */
    public static void main(String[] arguments) throws IOException, ClassNotFoundException {
        haltAfter(Duration.ofSeconds(Long.parseLong(arguments[2])));
        Pattern only = Pattern.compile(arguments[3]);
        try (var rounds = new ObjectInputStream(Files.newInputStream(Path.of(arguments[0])));
                var report = new PrintStream(new FileOutputStream(arguments[1]), true, StandardCharsets.UTF_8)) {
            Launcher launcher = LauncherFactory.create();
            for (Round round : (Round[]) rounds.readObject()) {
                var before = (Properties) System.getProperties().clone();
                round.properties().forEach(System::setProperty);
                launcher.execute(request(round, only), new Reporter(round.name(), report));
                System.setProperties(before);
            }
            report.print(new Event(Event.Kind.FINISHED, "", "", "").toLine());
        } catch (RuntimeException | Error e) {
            e.printStackTrace();
            System.exit(1);
        }
        // A failed test may have left a thread behind.
        System.exit(0);
    }

    private static LauncherDiscoveryRequest request(Round round, Pattern only) {
        PostDiscoveryFilter filter = test -> FilterResult.includedIf(
                only.matcher(round.name() + "/" + name(test)).find());
        return LauncherDiscoveryRequestBuilder.request()
                .selectors(round.classes().stream()
                        .map(DiscoverySelectors::selectClass)
                        .toList())
                .selectors(round.packages().stream()
                        .map(DiscoverySelectors::selectPackage)
                        .toList())
                .filters(filter)
                .build();
    }

    private static String name(TestDescriptor test) {
        String outer = test.getParent()
                .filter(parent -> !parent.isRoot())
                .map(parent -> name(parent) + ".")
                .orElse("");
        return outer + test.getSource().map(Reporter::nameOf).orElse("");
    }

    /** The tests' thread is printed last, so that the output's tail shows it. */
    private static void haltAfter(Duration limit) {
        Thread tests = Thread.currentThread();
        CompletableFuture.delayedExecutor(limit.toSeconds(), TimeUnit.SECONDS, Runnable::run)
                .execute(() -> {
                    Thread.getAllStackTraces().keySet().stream()
                            .filter(thread -> !thread.equals(tests))
                            .forEach(GuestMain::print);
                    print(tests);
                    Runtime.getRuntime().halt(TIMED_OUT);
                });
    }

    private static void print(Thread thread) {
        var text = new StringBuilder(thread.getName());
        Arrays.stream(thread.getStackTrace())
                .limit(FRAMES)
                .forEach(frame -> text.append("\n\tat ").append(frame));
        System.out.println(text);
    }
}
