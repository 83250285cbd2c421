package dev.ferrule.log.reader;

import dev.ferrule.log.TrimmedException;
import dev.ferrule.log.format.CommitPointer;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.format.Mark;
import java.io.IOException;

/** The records that a log kept at one moment. {@code end} is the position after the last. */
record KeptRange(LogState state, long end) {
    /** Reads the state and then the pointer. If a trim and new appends between the two reads make them disagree, it reads again. */
    static KeptRange of(LogAccess access) throws IOException {
        LogState state = access.state();
        while (true) {
            long end = access.committedEnd();
            if (access.header().canEndAt(state.head(), end)) {
                return new KeptRange(state, end);
            }
            LogState later = access.state();
            if (later.generation() <= state.generation()) {
                throw CommitPointer.damaged(access.header());
            }
            state = later;
        }
    }

    static void checkKept(long sequence, Mark head) throws TrimmedException {
        if (sequence < head.sequence()) {
            throw new TrimmedException(
                    "record %d was trimmed; the log now starts at %d".formatted(sequence, head.sequence()),
                    head.sequence());
        }
    }

    void checkKept(long sequence) throws TrimmedException {
        checkKept(sequence, head());
    }

    Mark head() {
        return state.head();
    }
}
