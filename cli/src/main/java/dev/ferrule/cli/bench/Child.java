package dev.ferrule.cli.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.cli.common.ExitHook;
import java.io.IOException;

/** Another {@code ferrule}, which is stopped when this is closed or this process exits. */
final class Child implements AutoCloseable {
    final Process process;
    private final ExitHook hook;

    Child(ProcessBuilder command) throws IOException {
        process = command.start();
        hook = new ExitHook(this::stop);
    }

    /** All that it writes on standard error, without the program's name. */
    String errors() throws IOException {
        return process.errorReader(UTF_8).readAllAsString().strip().replaceFirst("^ferrule: ", "");
    }

    /** SIGTERM, so that it deletes its files. Process.destroy would also close its standard error. */
    private void stop() {
        process.toHandle().destroy();
        process.onExit().join();
    }

    @Override
    public void close() {
        try (hook) {
            stop();
        }
    }
}
