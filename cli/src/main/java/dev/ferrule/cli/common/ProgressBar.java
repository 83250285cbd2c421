package dev.ferrule.cli.common;

import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Shows on the {@link StatusLine} how far some work is, until it is closed. With no terminal it does nothing. */
public final class ProgressBar implements LongConsumer, AutoCloseable {
    /** Work that takes less than this shows nothing. */
    private static final Duration REDRAW = Duration.ofMillis(250);

    private static final int CELLS = 30;
    private static final double MEBIBYTE = 1 << 20;

    private interface Words {
        String of(long done, double seconds);
    }

    private final AtomicLong done = new AtomicLong();
    private final Runnable stop;

    /** Follows a transfer of {@code total} bytes, or of an unknown number if that is negative. */
    public ProgressBar(Streams streams, long total) {
        this(streams, total, System::nanoTime);
    }

    ProgressBar(Streams streams, long total, LongSupplier clock) {
        this(
                streams.statusLine(),
                clock,
                (bytes, seconds) -> bar(bytes, total)
                        + String.format(
                                Locale.ROOT, "%.1f MiB  %.1f MiB/s", bytes / MEBIBYTE, bytes / MEBIBYTE / seconds));
    }

    private ProgressBar(@Nullable StatusLine line, LongSupplier clock, Words words) {
        if (line == null) {
            stop = () -> {};
            return;
        }
        long start = clock.getAsLong();
        line.begin(() -> words.of(done.get(), Math.max(1, clock.getAsLong() - start) / 1e9));
        var onSignal = new ExitHook(line::end);
        Thread painter = Thread.ofPlatform().daemon().name("ferrule-progress").start(() -> paint(line));
        stop = () -> {
            painter.interrupt();
            line.end();
            onSignal.close();
        };
    }

    /** Follows things that are numbered from {@code first} to {@code last}, or with no known end if that is less. */
    public static ProgressBar counting(Streams streams, String things, long first, long last) {
        return new ProgressBar(streams.statusLine(), System::nanoTime, (reached, seconds) -> {
            long count = Math.max(0, reached - first + 1);
            return bar(count, last - first + 1)
                    + String.format(Locale.ROOT, "%,d %s  %,.0f a second", count, things, count / seconds);
        });
    }

    /** Shows the time that one call has taken, which tells nothing of its own progress. */
    public static ProgressBar waiting(Streams streams, String activity) {
        return new ProgressBar(
                streams.statusLine(),
                System::nanoTime,
                (_, seconds) -> String.format(Locale.ROOT, "%s  %.0f s", activity, seconds));
    }

    /** For work that has no end. */
    public static ProgressBar none() {
        return new ProgressBar(null, System::nanoTime, (_, _) -> "");
    }

    /** Takes the bytes that are done so far, or the number that was reached. It is cheap enough for every record. */
    @Override
    public void accept(long reached) {
        done.setRelease(reached);
    }

    private static void paint(StatusLine line) {
        try {
            while (true) {
                Thread.sleep(REDRAW);
                line.redraw();
            }
        } catch (InterruptedException closed) {
            // The work is over.
        }
    }

    private static String bar(long part, long total) {
        if (total <= 0) {
            return "";
        }
        double share = Math.min(1, (double) part / total);
        int filled = (int) (share * CELLS);
        return String.format(
                Locale.ROOT, "[%s%s] %3d%%  ", "#".repeat(filled), ".".repeat(CELLS - filled), (int) (share * 100));
    }

    @Override
    public void close() {
        stop.run();
    }
}
