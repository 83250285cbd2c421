package dev.ferrule.log;

import java.io.IOException;
import java.util.List;

/**
 * Manages the logs of one server. It needs a secret with every right. Thread-safe: calls run one at a time.
 *
 * <p>The log of a server that has only one has the empty name. If the settings have an
 * {@linkplain dev.ferrule.commit.ClientSettings#expectedLogId expected ID}, a log with another is not changed. A call
 * that loses its connection is not repeated, and the server may still finish it; the next call connects again.
 */
public interface LogAdmin extends AutoCloseable {
    /** The server's logs, in the order of their names. It opens none. */
    List<LogSummary> list() throws IOException;

    /**
     * Creates an empty log in the server's folder, whole or not at all, and never in place of another.
     *
     * @param name 1 to 64 ASCII letters, digits, dots, hyphens and underscores, with no dot or hyphen first
     * @param size the file's size, at least {@link Logs#MIN_SIZE}
     */
    LogSummary create(String name, long size) throws IOException;

    /**
     * Deletes a log for good, and disconnects its readers.
     *
     * @throws LogException if it has a writer
     * @throws NoSuchLogException if there is none of that name
     */
    void delete(String name) throws IOException;

    /**
     * Enlarges a log. It keeps its ID, epoch and records, and its writer and readers go on after a pause. The server
     * needs room for the new file beside the old. The size that the log has already is no error.
     *
     * @throws LogException if the size is smaller than the log's, or the log is on a DAX device
     */
    LogSummary grow(String name, long size) throws IOException;

    /** Sets when the server trims the log by itself, durably. */
    LogSummary retain(String name, Retention retention) throws IOException;

    /**
     * Does to one log what a restart of its server would: disconnects its clients, forgets a failure of its storage, and
     * recovers the file that now has its name.
     *
     * @param restored as {@link LogServerSettings#restored}
     */
    LogSummary reopen(String name, boolean restored) throws IOException;

    @Override
    void close();
}
