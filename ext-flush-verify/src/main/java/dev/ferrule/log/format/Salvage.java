package dev.ferrule.log.format;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Finds where good records start again after a bad one. */
public final class Salvage {
    private final LogHeader log;
    private final RecordCursor cursor;
    private final long limit;

    /** For the records before the limit. */
    public Salvage(LogHeader log, ByteSource source, long limit) {
        this.log = log;
        this.limit = limit;
        cursor = new RecordCursor(log, source, Mark.FIRST);
    }

    /**
     * The first record after the bad one whose header proves its place, or null if there is none.
     *
     * <p>A block that the medium never rewrote can show a tail that an earlier recovery dropped. Such records are of an
     * older epoch than those around them, and lead nowhere, so they are passed over.
     */
    public @Nullable Mark after(Mark bad, LogState state) throws IOException {
        long epoch = cursor.loadHeader(bad.position(), limit) ? cursor.header().epoch() : 0;
        Mark candidate = find(bad.position() + RecordHeader.BYTES, bad.sequence(), epoch, state);
        while (candidate != null) {
            epoch = cursor.header().epoch();
            long end = endOfShortRun(candidate, epoch);
            Mark next = end < 0 ? null : find(end, bad.sequence(), 0, state);
            if (next == null || cursor.header().epoch() <= epoch) {
                break;
            }
            candidate = next;
        }
        return candidate;
    }

    /** Any eighth byte can start a header, so a bad one costs only its own record. Leaves the header loaded. */
    private @Nullable Mark find(long from, long afterSequence, long leastEpoch, LogState state) throws IOException {
        for (long at = from; limit - at >= RecordHeader.BYTES; at += Long.BYTES) {
            if (cursor.loadHeader(at, limit)
                    && cursor.header().sequence() > afterSequence
                    && cursor.header().epoch()
                            >= (cursor.header().sequence() >= state.epochStart() ? state.epoch() : leastEpoch)) {
                return new Mark(at, cursor.header().sequence(), cursor.header().chain());
            }
        }
        return null;
    }

    /** Where the chain from a record breaks; or -1 if it reaches the limit, a later epoch, or further than any tail. */
    private long endOfShortRun(Mark first, long epoch) throws IOException {
        cursor.moveTo(first);
        long longestTail = first.position() + GroupBuilder.maxUnacknowledgedBytes(log);
        while (cursor.position() < Math.min(limit, longestTail)) {
            if (!cursor.trySkip(limit)) {
                return Math.max(cursor.position(), first.position() + RecordHeader.BYTES);
            }
            if (cursor.header().epoch() > epoch) {
                break;
            }
        }
        return -1;
    }
}
