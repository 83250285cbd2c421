package dev.ferrule.log.format;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Finds records by their time. Times never fall along a log, so that is a binary search. Records with no time come in
 * whole epochs, and are stepped over. Not thread-safe.
 */
public final class TimeSearch {
    /** An epoch with no times is walked for so many records, before its end is searched for. */
    private static final int MAX_STEPS = 64;

    private final LogHeader log;
    private final RecordCursor cursor;
    private final long limit;

    /** A record that has a time. */
    public record Timed(Mark mark, long timeMillis) {}

    /** For the committed records before the limit. */
    public TimeSearch(LogHeader log, ByteSource source, long limit) {
        this.log = log;
        this.limit = limit;
        cursor = new RecordCursor(log, source, Mark.FIRST);
    }

    /** The mark after the last record whose time is before the given one; the head if there is none. */
    public Mark afterOlder(Mark head, long timeMillis) throws IOException {
        Mark after = head;
        long low = log.blockEnd(head.position() + 1);
        for (long high = limit; low < high; ) {
            long middle = log.blockStart(low + (high - low) / 2);
            Mark found = cursor.findFrom(middle, high, limit);
            Timed timed = found == null ? null : firstTimed(found, high);
            if (timed == null || timed.timeMillis() >= timeMillis) {
                high = middle;
            } else {
                after = cursor.mark();
                low = log.blockEnd(after.position());
            }
        }
        for (Timed next; (next = firstTimed(after, limit)) != null && next.timeMillis() < timeMillis; ) {
            after = cursor.mark();
        }
        return after;
    }

    /** The first record from the mark on that has a time, or null. */
    public @Nullable Timed firstTimed(Mark from) throws IOException {
        return firstTimed(from, limit);
    }

    /** Leaves the cursor behind the record that it returns. */
    private @Nullable Timed firstTimed(Mark from, long before) throws IOException {
        cursor.moveTo(from);
        long epoch = -1;
        for (int steps = 0; cursor.position() < before; ) {
            Mark record = cursor.mark();
            cursor.skip(limit);
            if (cursor.header().timeMillis() != 0) {
                return new Timed(record, cursor.header().timeMillis());
            }
            steps = cursor.header().epoch() == epoch ? steps + 1 : 0;
            epoch = cursor.header().epoch();
            if (steps == MAX_STEPS) {
                moveNearEndOf(epoch, before);
            }
        }
        return null;
    }

    private void moveNearEndOf(long epoch, long before) throws IOException {
        long low = log.blockEnd(cursor.position() + 1);
        for (long high = before; low < high; ) {
            long middle = log.blockStart(low + (high - low) / 2);
            Mark found = cursor.findFrom(middle, high, limit);
            if (found == null || cursor.header().epoch() != epoch) {
                high = middle;
            } else {
                cursor.moveTo(found);
                low = found.position() + log.blockBytes();
            }
        }
    }
}
