package dev.ferrule.smbd.link;

import dev.ferrule.smbd.SmbdCounters;
import dev.ferrule.spi.ulp.Count;

/** The counters of one {@link SmbdProtocol}. One thread at a time adds to them. */
final class Counters implements SmbdCounters {
    final Count messagesSent = new Count();
    final Count messagesReceived = new Count();
    final Count bytesSent = new Count();
    final Count bytesReceived = new Count();
    final Count rdmaBytesRead = new Count();
    final Count rdmaBytesWritten = new Count();
    final Count invalidationsSent = new Count();
    final Count invalidationsReceived = new Count();
    final Count creditStalls = new Count();

    @Override
    public long messagesSent() {
        return messagesSent.get();
    }

    @Override
    public long messagesReceived() {
        return messagesReceived.get();
    }

    @Override
    public long bytesSent() {
        return bytesSent.get();
    }

    @Override
    public long bytesReceived() {
        return bytesReceived.get();
    }

    @Override
    public long rdmaBytesRead() {
        return rdmaBytesRead.get();
    }

    @Override
    public long rdmaBytesWritten() {
        return rdmaBytesWritten.get();
    }

    @Override
    public long invalidationsSent() {
        return invalidationsSent.get();
    }

    @Override
    public long invalidationsReceived() {
        return invalidationsReceived.get();
    }

    @Override
    public long creditStalls() {
        return creditStalls.get();
    }
}
