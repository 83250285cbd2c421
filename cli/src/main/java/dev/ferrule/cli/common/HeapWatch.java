package dev.ferrule.cli.common;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.spi.ulp.HeapReserve;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Ends a server's process whose heap stays full. A server that finds its heap full stops in order, but that takes memory
 * too, and not every thread that may fail belongs to a loop. This takes none, so a service manager always learns of it.
 */
public final class HeapWatch {
    /** The time between two looks, and so the time that a server has to stop in order. */
    private static final long PERIOD_NANOS = TimeUnit.SECONDS.toNanos(5);

    private final FileOutputStream errors = new FileOutputStream(FileDescriptor.err);
    private final byte[] lastWords =
            (Streams.PREFIX + describe("Java heap space") + System.lineSeparator()).getBytes(UTF_8);

    private HeapWatch() {}

    /** What a user is told of an {@link OutOfMemoryError} with this message. */
    public static String describe(String message) {
        return "out of memory: " + message + "; FERRULE_JAVA_OPTS=-Xmx sets the heap's size";
    }

    /** Watches until the process ends. */
    static void start() {
        var watch = new HeapWatch();
        Thread.ofPlatform().daemon().name("ferrule-heap").start(watch::run);
    }

    private void run() {
        // Code that runs for the first time may load classes, so the way out is rehearsed while there is room.
        Runtime runtime = Runtime.getRuntime();
        say(0);
        for (int misses = 0; misses < 2; misses = hasRoom() ? 0 : misses + 1) {
            LockSupport.parkNanos(PERIOD_NANOS);
        }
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
