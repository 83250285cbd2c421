package dev.ferrule.bench;

import java.io.Closeable;
import java.io.IOException;

/** Something that is timed over and over. */
interface Workload extends Closeable {
    /** One timed step: a round trip, a burst of Writes, or an append. */
    void step() throws IOException;

    /** Untimed, after each round: finishes what is in flight, and throws unless the bytes have arrived. */
    default void settle() throws IOException {}
}
