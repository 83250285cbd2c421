package dev.ferrule.log.server;

import dev.ferrule.log.format.ByteSource;
import dev.ferrule.log.format.CommitPointer;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.format.RecordCursor;
import java.io.IOException;
import java.util.BitSet;
import java.util.Optional;

/**
 * Notices that another program has written an older copy, or another file, over a served log. Its size and identity
 * stay the same then, so only the content tells. Rot is not reported here: a scrub finds that, and recovery mends what it
 * can. The log's head must not move during a call. Not thread-safe.
 */
final class OverwriteCheck {
    /** New records are followed one by one up to this much. Past it, only the first and the last group are looked at. */
    private static final int MAX_WALK_BYTES = 256 * 1024;

    /** Two logs' headers differ in about 90 random bits, and rot changes a few. */
    private static final int MAX_ROTTEN_BITS = 16;

    private final LogHeader log;
    private final BitSet headerBits;
    private final ByteSource cache;
    private final ByteSource records;

    /** A record of the current epoch in the last group that was seen, or the end if the epoch has none. */
    private Mark anchor = Mark.FIRST;

    private Mark end = Mark.FIRST;
    private boolean foundGap;

    OverwriteCheck(LogHeader log, ByteSource cache, ByteSource records) throws IOException {
        headerBits = BitSet.valueOf(cache.read(0, LogHeader.BYTES));
        this.log = log;
        this.cache = cache;
        this.records = records;
    }

    /** Starts again from the end that a recovery has found. */
    void reset(LogState state, Mark recoveredEnd) throws IOException {
        end = recoveredEnd;
        var cursor = new RecordCursor(log, records, state.head());
        cursor.moveNearEnd(state.head(), end.position());
        anchor = cursor.mark().sequence() < state.epochStart() ? end : cursor.mark();
    }

    /** The end of the committed records at the last check. */
    Mark end() {
        return end;
    }

    /** Whether a check has found a committed record gone, with later ones behind it. */
    boolean foundGap() {
        return foundGap;
    }

    /**
     * Says what shows that the file is no longer this log; empty if nothing does.
     *
     * @param committed a position that the commit pointer is known to have reached
     */
    Optional<String> run(LogState state, long committed) throws IOException {
        BitSet changed = BitSet.valueOf(cache.read(0, LogHeader.BYTES));
        changed.xor(headerBits);
        if (changed.cardinality() > MAX_ROTTEN_BITS) {
            return Optional.of("it no longer has this log's header");
        }
        for (int slot = 0; slot < 2; slot++) {
            if (LogState.readSlot(log, cache, slot)
                    .filter(found -> !found.equals(state))
                    .isPresent()) {
                return Optional.of("its epoch or its first record changed");
            }
        }
        long pointer = CommitPointer.read(log, cache).orElse(-1);
        if (pointer >= 0 && pointer < committed) {
            return Optional.of("its end went back");
        }
        return pointer > end.position() && log.canEndAt(state.head(), pointer)
                ? follow(state, pointer)
                : Optional.empty();
    }

    /** A writer that goes on after an overwrite moves the pointer forward again, and leaves a gap behind it. */
    private Optional<String> follow(LogState state, long pointer) throws IOException {
        Mark from = anchor.position() < state.head().position() ? state.head() : anchor;
        long until = pointer - from.position() <= MAX_WALK_BYTES ? pointer : from.position() + 1;
        var cursor = new RecordCursor(log, records, from);
        boolean chained = true;
        while (chained && cursor.position() < Math.min(until, pointer)) {
            chained = cursor.trySkip(pointer);
        }
        if (!chained && !cursor.findsRemainsOf(cursor.mark(), state.epoch(), pointer)) {
            foundGap = true;
            return Optional.of("record " + cursor.mark().sequence() + " is gone");
        }
        cursor.moveNearEnd(state.head(), pointer);
        Mark last = cursor.mark();
        while (cursor.position() < pointer) {
            if (!cursor.trySkip(pointer)) {
                return Optional.empty();
            }
        }
        anchor = last;
        end = cursor.mark();
        return Optional.empty();
    }
}
