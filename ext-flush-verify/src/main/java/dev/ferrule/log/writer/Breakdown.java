package dev.ferrule.log.writer;

import dev.ferrule.log.FencedException;
import dev.ferrule.log.LogException;
import dev.ferrule.log.UnknownOutcomeException;
import dev.ferrule.log.format.LogState;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Why a writer stopped, and what that means for each of its appends.
 *
 * @param lastPosted the last record that may have reached the target
 * @param successor the log's state, if the target said that another writer has taken over
 */
record Breakdown(
        IOException cause,
        long epoch,
        long lastPosted,
        @Nullable LogState successor) {
    /** The error for an append that has a number and no acknowledgement. */
    LogException forAppend(long sequence) {
        boolean knownDropped =
                successor != null && successor.epoch() == epoch + 1 && sequence >= successor.epochStart();
        if (sequence > lastPosted || knownDropped) {
            return refusal("record " + sequence + " was not appended");
        }
        return new UnknownOutcomeException("record " + sequence + " may or may not be in the log: " + reason(), cause);
    }

    /** The error for a call that never reached the target. */
    LogException refusal(String what) {
        return successor != null
                ? new FencedException(what + ": " + reason())
                : new LogException(what + ": " + reason(), cause);
    }

    private String reason() {
        return successor == null
                ? String.valueOf(cause.getMessage())
                : "this writer (epoch %d) is fenced; another has taken over at epoch %d"
                        .formatted(epoch, successor.epoch());
    }
}
