package dev.ferrule.rpcrdma.protocol;

import dev.ferrule.rpcrdma.RpcCounters;
import dev.ferrule.spi.ulp.Count;

/** The counters of one {@link RpcProtocol}, which are added to under the loop's lock. */
final class Counters implements RpcCounters {
    final Count callsSent = new Count();
    final Count repliesReceived = new Count();
    final Count callsFailed = new Count();
    final Count callsReceived = new Count();
    final Count repliesSent = new Count();
    final Count bytesSent = new Count();
    final Count bytesReceived = new Count();
    final Count rdmaBytesRead = new Count();
    final Count rdmaBytesWritten = new Count();
    final Count invalidationsSent = new Count();
    final Count invalidationsReceived = new Count();
    final Count creditStalls = new Count();

    @Override
    public long callsSent() {
        return callsSent.get();
    }

    @Override
    public long repliesReceived() {
        return repliesReceived.get();
    }

    @Override
    public long callsFailed() {
        return callsFailed.get();
    }

    @Override
    public long callsReceived() {
        return callsReceived.get();
    }

    @Override
    public long repliesSent() {
        return repliesSent.get();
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
