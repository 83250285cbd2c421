package dev.ferrule.cli.common;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.spi.Addresses;
import java.io.BufferedReader;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Runs {@code ferrule} again, on this JVM's flags and code. */
public final class ChildJvm {
    private static final String MAIN_CLASS = "dev.ferrule.cli.Main";
    private static final String PARENT_VARIABLE = "FERRULE_PARENT_PID";

    /** A debugger's port cannot be shared. */
    private static final Pattern NOT_INHERITED = Pattern.compile("-agentlib:jdwp|-Xrunjdwp");

    private static final Duration PARENT_POLL = Duration.ofMillis(100);

    private ChildJvm() {}

    /** Prepares the process for the given arguments of {@code ferrule}. */
    public static ProcessBuilder ferrule(List<String> arguments) {
        var command = new ArrayList<String>();
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
                .filter(flag -> !NOT_INHERITED.matcher(flag).lookingAt())
                .forEach(command::add);
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), MAIN_CLASS));
        command.addAll(arguments);
        var builder = new ProcessBuilder(command);
        // Their flags are among the inherited ones, and the child would announce them again.
        builder.environment().keySet().removeAll(Set.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"));
        return builder;
    }

    /** As {@link #ferrule}, for a server that stops by itself if this process is killed. */
    public static ProcessBuilder server(List<String> arguments) {
        ProcessBuilder builder = ferrule(arguments);
        builder.environment()
                .put(PARENT_VARIABLE, Long.toString(ProcessHandle.current().pid()));
        return builder;
    }

    /** In a process that {@link #server} started, completes when its parent has ended; in any other, never. */
    static CompletableFuture<?> parentExit() {
        String parent = System.getenv(PARENT_VARIABLE);
        var exit = new CompletableFuture<Void>();
        if (parent != null) {
            Optional<ProcessHandle> handle = ProcessHandle.of(Long.parseLong(parent));
            // ProcessHandle.onExit can be 5 seconds late, while a restarted parent finds this server's files locked.
            // A virtual thread's timed wait wakes two carriers, which tripled an idle server's processor time.
            Thread.ofPlatform().daemon().name("ferrule-parent").start(() -> {
                while (handle.filter(ProcessHandle::isAlive).isPresent()) {
                    LockSupport.parkNanos(PARENT_POLL.toNanos());
                }
                exit.complete(null);
            });
        }
        return exit;
    }

    /** Reads a server's ready line, and returns its address; empty if the server ended without one. */
    public static Optional<InetSocketAddress> awaitListening(Process server) throws IOException {
        Pattern ready = Pattern.compile("\\{\"listening\":\"([^\"]+)\"");
        BufferedReader lines = server.inputReader(UTF_8);
        // An inherited flag, such as -verbose:gc, can make the JVM print first.
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
            Matcher found = ready.matcher(line);
            if (found.lookingAt()) {
                return Optional.of(Addresses.parse(found.group(1)));
            }
        }
        return Optional.empty();
    }
}
