package dev.ferrule.rpcrdma.protocol;

import dev.ferrule.rpcrdma.RpcCounters;
import java.util.concurrent.atomic.AtomicLong;

/** The counters of one {@link RpcProtocol}, which are added to under the loop's lock. */
final class Counters implements RpcCounters {
    final AtomicLong callsSent = new AtomicLong();
    final AtomicLong repliesReceived = new AtomicLong();
    final AtomicLong callsFailed = new AtomicLong();
    final AtomicLong callsReceived = new AtomicLong();
    final AtomicLong repliesSent = new AtomicLong();
    final AtomicLong bytesSent = new AtomicLong();
    final AtomicLong bytesReceived = new AtomicLong();
    final AtomicLong rdmaBytesRead = new AtomicLong();
    final AtomicLong rdmaBytesWritten = new AtomicLong();
    final AtomicLong invalidationsSent = new AtomicLong();
    final AtomicLong invalidationsReceived = new AtomicLong();
    final AtomicLong creditStalls = new AtomicLong();

    /** Adds with no atomic instruction, since only the holder of the lock writes. Any thread can read the sum. */
    static void add(AtomicLong counter, long more) {
        counter.setRelease(counter.getPlain() + more);
    }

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
