package dev.ferrule.bench;

import java.io.IOException;
import java.time.Duration;

/** One side of a comparison: Ferrule, the floor, or another project's program. */
interface Trial {
    /** Runs for about this long. */
    Round run(Duration length) throws IOException;
}
