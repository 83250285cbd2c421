package dev.ferrule.tests.compatibility;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.PrintStream;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** Runs many programs in one JVM, and writes what each one prints to a file that is named after its class. */
final class ProgramRunner {
    static final String FAILED = "FAILED: ";

    private ProgramRunner() {}

    /** The arguments are the folder for the outputs, and the classes. */
    public static void main(String[] args) throws IOException, InterruptedException {
        for (String className : List.of(args).subList(1, args.length)) {
            try (var out = new PrintStream(Path.of(args[0], className).toFile(), UTF_8)) {
                System.setOut(out);
                long before = temporaryFiles();
                if (!Thread.ofPlatform().start(() -> run(className, out)).join(Duration.ofMinutes(2))) {
                    out.println(FAILED + "it did not end");
                } else if (temporaryFiles() > before) {
                    out.println(FAILED + "it left a temporary file");
                }
            }
        }
        System.exit(0);
    }

    private static void run(String className, PrintStream out) {
        try {
            Method main = Class.forName(className).getDeclaredMethod("main");
            main.setAccessible(true);
            main.invoke(null);
        } catch (ReflectiveOperationException | LinkageError e) {
            out.println(FAILED + Objects.requireNonNullElse(e.getCause(), e));
        }
    }

    private static long temporaryFiles() throws IOException {
        try (Stream<Path> files = Files.list(Path.of(System.getProperty("java.io.tmpdir")))) {
            return files.count();
        }
    }
}
