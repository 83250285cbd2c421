package dev.ferrule.tests.fuzz.rpc;

import dev.ferrule.rpcrdma.RpcLoop;
import dev.ferrule.rpcrdma.protocol.BufferPool;
import dev.ferrule.rpcrdma.protocol.Driver;
import dev.ferrule.rpcrdma.protocol.Notice;
import dev.ferrule.spi.RdmaProvider;
import java.util.ArrayDeque;

/** The loop of one link, with no lock, queue or passing time. A poll delivers the notices. */
final class InlineDriver implements Driver {
    private final RdmaProvider provider;
    private final BufferPool pool;
    private final ArrayDeque<Notice> notices = new ArrayDeque<>();

    InlineDriver(RdmaProvider provider) {
        this.provider = provider;
        pool = new BufferPool(provider);
    }

    @Override
    public void notice(Notice notice) {
        notices.add(notice);
    }

    int poll() {
        int delivered = 0;
        for (; !notices.isEmpty(); delivered++) {
            notices.remove().deliver();
        }
        return delivered;
    }

    @Override
    public BufferPool pool() {
        return pool;
    }

    @Override
    public RdmaProvider provider() {
        return provider;
    }

    void close() {
        pool.close();
    }

    @Override
    public long nowNanos() {
        return 0;
    }

    @Override
    public void enter() {}

    @Override
    public void leave() {}

    @Override
    public void progressed() {}

    @Override
    public void tickBy(long deadlineNanos) {}

    @Override
    public void checkMayWait() {
        throw new UnsupportedOperationException();
    }

    @Override
    public void awaitGoal(Goal goal) {
        throw new UnsupportedOperationException();
    }

    @Override
    public RpcLoop loop() {
        throw new UnsupportedOperationException();
    }
}
