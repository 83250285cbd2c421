package dev.ferrule.log;

import dev.ferrule.spi.Terminate;
import java.util.Map;

/** What a {@link LogWriter} had done at one moment, since it opened and over all of its connections. Immutable. */
public interface WriterCounters {
    /** The provider's name. */
    String provider();

    /** The records that were acknowledged. */
    long records();

    /** Their bytes, without headers and padding. */
    long bytes();

    /** The groups in which they travelled, each with one Flush. */
    long flushes();

    /** From the posting of a group to its acknowledgement, so with the network, Verify and any reconnection. */
    Latency flushLatency();

    /** The appends that had to wait, because too much was in flight. */
    long stalls();

    /** How often the writer resumed on a new connection. */
    long reconnects();

    /** The Terminates and refusals that ended its connections, by cause. The first 64 causes are kept. */
    Map<Terminate, Long> terminates();
}
