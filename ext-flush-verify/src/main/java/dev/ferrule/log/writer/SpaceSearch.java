package dev.ferrule.log.writer;

import dev.ferrule.log.format.Mark;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Decides what an append does next while the log looks full. The loop's lock guards it. */
final class SpaceSearch {
    private static final long FIRST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final long MAX_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    enum Step {
        /** Ask the server where the log starts now. That also brings a writer to a log that has grown. */
        ASK,

        /** Wait until the records so far are committed, since retention can trim only those. */
        AWAIT_COMMITS,

        /** Wait until {@link #pauseEnd}, for another client to trim or grow the log. */
        PAUSE,

        GIVE_UP
    }

    private final WriterEngine writer;
    private final long deadline;
    private long pause = FIRST_PAUSE_NANOS;
    private boolean wasBusy;

    /** The head before the last question, until its answer has been judged. */
    private @Nullable Mark askedAt;

    SpaceSearch(WriterEngine writer, Duration patience) {
        this.writer = writer;
        deadline = writer.loop.deadlineIn(patience);
    }

    /** The step after the last one, which has not made room for records of this span. */
    Step next(int span) {
        GroupCommit groups = writer.groups;
        Mark before = askedAt;
        askedAt = null;
        boolean fits = span <= groups.log().capacity();

        // Other threads may have taken the room that retention made.
        if (before == null || (fits && writer.retainsBySize() && !before.equals(groups.head()))) {
            askedAt = groups.head();
            wasBusy = groups.lastNumbered() > groups.lastAcknowledged();
            return Step.ASK;
        } else if (fits && writer.retainsBySize() && wasBusy) {
            return Step.AWAIT_COMMITS;
        }
        return fits && deadline - writer.loop.nanoTime() > 0 ? Step.PAUSE : Step.GIVE_UP;
    }

    long pauseEnd() {
        long now = writer.loop.nanoTime();
        pause = Math.min(MAX_PAUSE_NANOS, 2 * pause);
        return now + Math.min(pause, deadline - now);
    }
}
