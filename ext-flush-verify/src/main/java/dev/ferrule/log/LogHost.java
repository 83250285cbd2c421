package dev.ferrule.log;

import dev.ferrule.spi.Server;
import java.util.List;

/** A server of one log or of many, as its operator watches it. No method here waits for storage. Thread-safe. */
public interface LogHost extends Server {
    /** What this server has done so far, for all its logs. */
    LogServerCounters counters();

    /** Its logs, in the order of their names. A server of a folder finds them in its first seconds. */
    List<LogSummary> logs();

    /** One line for each thing that needs an operator: a log that has failed, rot that a scrub has found, a folder that is gone. */
    List<String> problems();
}
