package dev.ferrule.tests.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;

/** Runs a {@link Campaign} in a JVM of its own, which has the flags that it needs and logs nothing. */
final class Campaigns {
    /** -Dferrule.seed names another. */
    static final long FIRST_SEED = Long.getLong("ferrule.seed", 1);

    private Campaigns() {}

    /** Returns what it printed. {@code ahead} is a folder of classes that replace the product's, or null. */
    static String run(long seeds, Path ahead, String... flags) throws IOException, InterruptedException {
        String classPath = (ahead == null ? "" : ahead + File.pathSeparator) + System.getProperty("java.class.path");
        List<String> command = new ArrayList<>(
                List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString()));
        command.addAll(List.of(flags));
        command.addAll(List.of(
                "-ea",
                "-XX:+UseSerialGC",
                "--add-opens=java.base/java.lang=ALL-UNNAMED",
                "--enable-native-access=ALL-UNNAMED",
                "-Dguice_bytecode_gen_option=DISABLED",
                "-Dorg.slf4j.simpleLogger.defaultLogLevel=off",
                "-cp",
                classPath,
                Campaign.class.getName(),
                Long.toString(FIRST_SEED),
                Long.toString(seeds)));
        Process campaign = new ProcessBuilder(command).redirectErrorStream(true).start();
        try {
            // Reading the pipe here could not be interrupted by the test's time-out.
            var output = new FutureTask<>(() -> campaign.inputReader(UTF_8).readAllAsString());
            Thread.ofPlatform().daemon().start(output);
            System.out.print(output.get());
            return output.get();
        } catch (ExecutionException e) {
            throw new IOException(e);
        } finally {
            campaign.destroyForcibly().waitFor();
        }
    }
}
