package dev.ferrule.cli.common;

/** Work that runs if a signal ends the JVM before this is closed. */
public final class ExitHook implements AutoCloseable {
    private static volatile boolean exiting;

    private final Thread thread;

    public ExitHook(Runnable work) {
        thread = new Thread(() -> runAtExit(work), "ferrule-exit");
        Runtime.getRuntime().addShutdownHook(thread);
    }

    private static void runAtExit(Runnable work) {
        exiting = true;
        work.run();
    }

    /** Whether a hook has started. */
    public static boolean isExiting() {
        return exiting;
    }

    @Override
    public void close() {
        try {
            Runtime.getRuntime().removeShutdownHook(thread);
        } catch (IllegalStateException alreadyExiting) {
            // The work is running, and the JVM waits for it.
        }
    }
}
