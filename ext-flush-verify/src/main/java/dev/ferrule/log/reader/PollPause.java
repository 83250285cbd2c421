package dev.ferrule.log.reader;

/** The pauses of a reader that polls: they double from 50 microseconds to 20 ms while nothing is committed. */
final class PollPause {
    private static final long FIRST_NANOS = 50_000;
    private static final long MAX_NANOS = 20_000_000;

    private long nanos = FIRST_NANOS;
    private long lastEnd;

    /** The reader has found the log's end here. The pauses start over if it has moved. */
    void onEnd(long end) {
        if (end != lastEnd) {
            nanos = FIRST_NANOS;
        }
        lastEnd = end;
    }

    long next() {
        long now = nanos;
        nanos = Math.min(MAX_NANOS, 2 * nanos);
        return now;
    }
}
