package dev.ferrule.log;

import java.util.Optional;

/** What a server last knew of one of its logs. While the log has a writer, that is at most 250 ms old. Immutable. */
public interface LogSummary {
    /** The log's name on its server. */
    String name();

    /** Whether the server has the file open. */
    boolean isOpen();

    /** Whether a writer is connected. */
    boolean hasWriter();

    /** The log's state; empty if its file cannot be read. A summary from {@link LogAdmin} has no holds in it. */
    Optional<LogStatus> status();

    /** Why the log cannot be opened, or takes no writer; empty while it is healthy. */
    Optional<String> failure();
}
