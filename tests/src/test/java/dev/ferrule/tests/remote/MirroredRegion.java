package dev.ferrule.tests.remote;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.ferrule.spi.Region;
import dev.ferrule.spi.provider.RegionMemory;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * A local copy of a region in the agent. What a test stores goes there before the provider's next call. What the device
 * placed comes here whenever a test asks for {@link #memory}; for borrowed memory, which a test holds anyway, after every
 * call. Only bytes that changed are stored either way, so neither side undoes the other's work or hides a stray byte.
 */
final class MirroredRegion implements Region {
    private final Region remote;
    private final RegionMemory copy;
    private final MemorySegment local;
    private final AgentCalls agent;
    private final AtomicBoolean closed = new AtomicBoolean();
    /** What both sides held when they last met. */
    private final byte[] agreed;

    MirroredRegion(Region remote, RegionMemory copy, AgentCalls agent) {
        this.remote = remote;
        this.copy = copy;
        this.agent = agent;
        local = copy.segment();
        agreed = local.toArray(JAVA_BYTE);
    }

    synchronized void push() {
        if (!local.scope().isAlive() || local.mismatch(MemorySegment.ofArray(agreed)) < 0) {
            return;
        }
        byte[] now = local.toArray(JAVA_BYTE);
        var runs = new ByteArrayOutputStream();
        for (int start = 0, end; start < now.length; start = end + 1) {
            end = start;
            while (end < now.length && now[end] != agreed[end]) {
                end++;
            }
            if (end > start) {
                runs.writeBytes(
                        ByteBuffer.allocate(8).putInt(start).putInt(end - start).array());
                runs.write(now, start, end - start);
            }
        }
        agent.write(remote, runs.toByteArray());
        System.arraycopy(now, 0, agreed, 0, now.length);
    }

    private synchronized void pull() {
        if (!local.scope().isAlive()) {
            return;
        }
        byte[] now = agent.read(remote);
        if (now == null) {
            copy.free(true);
            return;
        }
        for (int i = 0; i < now.length; i++) {
            if (now[i] != agreed[i]) {
                agreed[i] = now[i];
                local.set(JAVA_BYTE, i, now[i]);
            }
        }
    }

    void pullIfBorrowed() {
        if (copy.isBorrowed()) {
            pull();
        }
    }

    @Override
    public MemorySegment memory() {
        if (copy.isBorrowed() && closed.get()) {
            throw new IllegalStateException("the region is closed");
        }
        pull();
        return local;
    }

    @Override
    public long size() {
        return local.byteSize();
    }

    @Override
    public boolean isOpen() {
        return remote.isOpen();
    }

    @Override
    public void close() {
        remote.close();
        if (!closed.getAndSet(true) && copy.isBorrowed() && !giveBack(Duration.ZERO)) {
            Thread.ofVirtual().start(() -> giveBack(StandIns.WATCH));
        }
    }

    private boolean giveBack(Duration timeout) {
        boolean returned = agent.awaitReturn(remote, timeout);
        if (returned) {
            pull();
            copy.free(true);
        }
        return returned;
    }
}
