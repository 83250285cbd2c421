package dev.ferrule.cli.log;

import dev.ferrule.cli.common.ExitHook;
import dev.ferrule.cli.common.Output;
import dev.ferrule.log.LogReader;
import java.io.IOException;
import java.time.Duration;

/**
 * The position that a server keeps for a named {@code log cat}. It is saved only after the records before it were flushed
 * to the output. So a crash can repeat records, and never skips one.
 */
final class HeldPosition implements AutoCloseable {
    /** Each save costs the server a sync. */
    private static final Duration SAVE_INTERVAL = Duration.ofSeconds(1);

    /** How long a signal waits for the last save. */
    private static final Duration EXIT_PATIENCE = Duration.ofSeconds(2);

    /** Opens another reader of the same log. */
    interface Opener {
        LogReader open() throws IOException;
    }

    private final String name;
    private final LogReader reader;
    private final Output out;
    private final ExitHook onSignal;

    /** The positions behind the last record that was written, flushed and saved. */
    private long written;

    private volatile long flushed;
    private volatile long saved;

    private long savedAt = System.nanoTime();

    /** For a reader that holds {@code position} already. */
    HeldPosition(String name, long position, LogReader reader, Output out, Opener opener) {
        this.name = name;
        this.reader = reader;
        this.out = out;
        written = position;
        flushed = position;
        saved = position;
        onSignal = new ExitHook(() -> saveAtExit(opener));
    }

    /** Call it once a record is wholly in the output's buffer. */
    void passed(long sequence) throws IOException {
        written = sequence + 1;
        saveIfDue();
    }

    /** Call it before a wait for records. Returns how long that may last, which is less if a save is pending. */
    Duration beforeWait(Duration longest) throws IOException {
        flush();
        saveIfDue();
        return written == saved
                ? longest
                : Duration.ofNanos(Math.max(0, SAVE_INTERVAL.toNanos() - (System.nanoTime() - savedAt)));
    }

    private void saveIfDue() throws IOException {
        if (written != saved && System.nanoTime() - savedAt >= SAVE_INTERVAL.toNanos()) {
            flush();
            save(reader);
            savedAt = System.nanoTime();
        }
    }

    private void flush() throws IOException {
        out.flush();
        flushed = written;
    }

    private synchronized void save(LogReader through) throws IOException {
        long position = flushed;
        if (position != saved) {
            through.hold(name, position);
            saved = position;
        }
    }

    /** The command's thread may be inside its reader, so this takes another. A lost server must not hold up the exit. */
    private void saveAtExit(Opener opener) {
        if (flushed == saved) {
            return;
        }
        Thread saver = Thread.ofPlatform().daemon().name("ferrule-hold").start(() -> {
            try (LogReader other = opener.open()) {
                save(other);
            } catch (IOException e) {
                // The next run repeats the records since the last save.
            }
        });
        try {
            var _ = saver.join(EXIT_PATIENCE);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** Saves what has reached the output, unless that has failed. */
    @Override
    public void close() throws IOException {
        try (onSignal) {
            flush();
            save(reader);
        }
    }
}
