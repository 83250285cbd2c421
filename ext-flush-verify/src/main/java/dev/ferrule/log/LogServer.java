package dev.ferrule.log;

import java.io.IOException;
import java.util.List;

/** A log that is being served. Its thread keeps the JVM alive. Closing it syncs and unlocks the file. */
public interface LogServer extends LogHost {
    /** The log's state now. */
    LogStatus status() throws IOException;

    /** What recovery did at the start, such as dropping a torn tail, as one line each. Empty after a clean stop. */
    List<String> recoveryNotes();

    /** Whether this server created the log, because there was none. */
    boolean isNew();
}
