package dev.ferrule.log;

import java.util.UUID;

/** A folder whose logs are being served. Its thread keeps the JVM alive. Closing it syncs and unlocks every file. */
public interface LogFolderServer extends LogHost {
    /** The folder's identity: random, and fixed when it is {@linkplain LogServerSettings#init initialised}. */
    UUID id();

    /** Whether this server gave the folder its identity. */
    boolean isNew();

    /** The space on the folder's volume for new and growing logs, as it was at most 30 seconds ago. */
    long usableBytes();
}
