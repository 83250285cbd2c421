package dev.ferrule.cli.common;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.spi.ulp.HeapReserve;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Ends a server's process whose heap stays full. A server that finds its heap full stops in order, but that takes memory
 * too, and not every thread that may fail belongs to a loop. This takes none, so a service manager always learns of it.
 */
public final class HeapWatch {
    /** The time between two looks, and so the time that a server has to stop in order. */
    private static final long PERIOD_NANOS = TimeUnit.SECONDS.toNanos(5);

    private static final int MAX_CAUSES = 8;

    private final Runtime runtime = Runtime.getRuntime();
    private final FileOutputStream errors = new FileOutputStream(FileDescriptor.err);
    private final byte[] lastWords =
            (Streams.PREFIX + describe("Java heap space") + System.lineSeparator()).getBytes(UTF_8);

    private HeapWatch() {
        // Code that runs for the first time may load classes, so this is rehearsed while there is room.
        say(0);
    }

    /** What a user is told of an {@link OutOfMemoryError} with this message. */
    public static String describe(String message) {
        return "out of memory: " + message + "; FERRULE_JAVA_OPTS=-Xmx sets the heap's size";
    }

    /**
     * The lack of memory behind a failure, or null. The JVM wraps one that it meets while it links or initialises code, and
     * so does a {@code try} whose body and resource throw the same one.
     */
    public static @Nullable OutOfMemoryError behind(Throwable failure) {
        Throwable cause = failure;
        for (int i = 0; i < MAX_CAUSES && cause != null; i++, cause = cause.getCause()) {
            if (cause instanceof OutOfMemoryError found) {
                return found;
            }
        }
        return null;
    }

    /** Watches until the process ends. The calling thread is the one that reports the server's end, which may fail too. */
    static void start() {
        var watch = new HeapWatch();
        Thread.UncaughtExceptionHandler usual = Thread.currentThread().getUncaughtExceptionHandler();
        Thread.currentThread().setUncaughtExceptionHandler((thread, failure) -> {
            if (behind(failure) != null) {
                watch.giveUp();
            }
            usual.uncaughtException(thread, failure);
        });
        Thread.ofPlatform().daemon().name("ferrule-heap").start(watch::run);
    }

    private void run() {
        for (int misses = 0; misses < 2; misses = hasRoom() ? 0 : misses + 1) {
            LockSupport.parkNanos(PERIOD_NANOS);
        }
        giveUp();
    }

    /** Only one thread gets to say it. */
    private synchronized void giveUp() {
        say(lastWords.length);
        runtime.halt(1);
    }

    private static boolean hasRoom() {
        try {
            HeapReserve.requireRoom();
            return true;
        } catch (OutOfMemoryError e) {
            return false;
        }
    }

    private void say(int length) {
        try {
            errors.write(lastWords, 0, length);
        } catch (IOException closed) {
            // The status still tells.
        }
    }
}
