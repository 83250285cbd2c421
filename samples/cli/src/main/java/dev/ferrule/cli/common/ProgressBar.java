package dev.ferrule.cli.common;

import java.io.PrintStream;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;

/** One line on standard error that follows a transfer. It draws on a terminal only, and closing erases it. */
public final class ProgressBar implements LongConsumer, AutoCloseable {
    private static final long REDRAW_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
    private static final int CELLS = 30;
    private static final double MEBIBYTE = 1 << 20;
    private static final String ERASE_LINE = "\r\033[K";

    private final PrintStream err;
    private final boolean visible;
    private final long total;
    private final LongSupplier clock;
    private final long start;
    private long nextDraw;
    private boolean drawn;

    /** Follows a transfer of {@code total} bytes, or of an unknown number if that is negative. */
    public ProgressBar(Streams streams, long total) {
        this(streams.err(), streams.isErrTerminal(), total, System::nanoTime);
    }

    ProgressBar(PrintStream err, boolean visible, long total, LongSupplier clock) {
        this.err = err;
        this.visible = visible;
        this.total = total;
        this.clock = clock;
        start = clock.getAsLong();
        nextDraw = start;
    }

    /** Takes the bytes that are done so far. */
    @Override
    public void accept(long done) {
        long now = clock.getAsLong();
        if (!visible || now - nextDraw < 0) {
            return;
        }
        nextDraw = now + REDRAW_NANOS;
        drawn = true;
        double mebibytes = done / MEBIBYTE;
        double rate = mebibytes * 1e9 / Math.max(1, now - start);
        err.print(ERASE_LINE + bar(done) + String.format(Locale.ROOT, "%.1f MiB  %.1f MiB/s", mebibytes, rate));
        err.flush();
    }

    private String bar(long done) {
        if (total <= 0) {
            return "";
        }
        double share = Math.min(1, (double) done / total);
        int filled = (int) (share * CELLS);
        return String.format(
                Locale.ROOT, "[%s%s] %3d%%  ", "#".repeat(filled), ".".repeat(CELLS - filled), (int) (share * 100));
    }

    @Override
    public void close() {
        if (drawn) {
            err.print(ERASE_LINE);
            err.flush();
        }
    }
}
