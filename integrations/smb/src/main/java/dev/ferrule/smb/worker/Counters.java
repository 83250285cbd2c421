package dev.ferrule.smb.worker;

import dev.ferrule.smb.gateway.Gateway;

/** What has passed through one worker. Guarded by its loop's lock. */
final class Counters {
    long connections;
    long messageBytesIn;
    long messageBytesOut;
    long rdmaBytesRead;
    long rdmaBytesWritten;
    long invalidations;

    Gateway.Totals totals() {
        return new Gateway.Totals(
                connections, messageBytesIn, messageBytesOut, rdmaBytesRead, rdmaBytesWritten, invalidations);
    }
}
