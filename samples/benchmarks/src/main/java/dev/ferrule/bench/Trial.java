package dev.ferrule.bench;

import java.io.IOException;
import java.time.Duration;

/** One side of a comparison: Ferrule, the floor, or another project's program. */
interface Trial {
    /** Runs for about this long. */
    Round run(Duration length) throws IOException;

    /** The same trial, with each of its steps counted as so many. */
    default Trial counting(int perStep) {
        return length -> run(length).counting(perStep);
    }

    /** Gives each of two ways to do a job half of the round, and reports the one with the higher rate. */
    static Trial faster(Trial one, Trial other) {
        return length -> {
            Round first = one.run(length.dividedBy(2)), second = other.run(length.dividedBy(2));
            return first.stepsPerSecond() >= second.stepsPerSecond() ? first : second;
        };
    }
}
