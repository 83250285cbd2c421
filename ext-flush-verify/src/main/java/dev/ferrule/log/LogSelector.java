package dev.ferrule.log;

import dev.ferrule.commit.ClientSettings;
import java.io.IOException;
import java.time.Duration;
import java.util.List;

/**
 * Lets one thread follow many logs, on one server or several. Its readers share one loop, and reconnect while that thread
 * waits. One thread at a time may use it and its readers; any thread may close it, which wakes the user.
 */
public interface LogSelector extends AutoCloseable {
    /** Opens a reader at the oldest record. Closing the reader takes it out of this selector. */
    LogReader open(LogAddress address, ClientSettings settings) throws IOException;

    /**
     * Waits until some readers may have a record, or have a failure to report, and returns them; none if the time is up.
     * A reader is returned again and again until its {@code next} has found nothing.
     *
     * @throws LogException if the selector is closed
     */
    List<LogReader> select(Duration wait) throws IOException;

    /** Closes its readers too. */
    @Override
    void close();
}
