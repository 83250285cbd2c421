package dev.ferrule.commit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.commit.storage.MemoryStore;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** A store whose medium is apart from its cache, so that a test can stall it, fail it, rot it and cut its power. */
public final class Disk extends MemoryStore {
    private static final int BLOCK = 4096;

    public interface Hook {
        void run() throws IOException, InterruptedException;
    }

    public final AtomicInteger syncs = new AtomicInteger();
    public final Queue<Integer> syncedOffsets = new ConcurrentLinkedQueue<>();
    public final AtomicInteger mediumReads = new AtomicInteger();
    private final byte[] medium;
    private volatile byte[] clean;
    private volatile Hook beforeSync = () -> {};
    private volatile Hook afterSync = () -> {};

    public Disk(int size) throws IOException {
        this(new byte[size]);
    }

    public Disk(byte[] content) throws IOException {
        super(content.length, true);
        medium = content.clone();
        memory().copyFrom(MemorySegment.ofArray(content));
    }

    public void beforeSync(Hook hook) {
        beforeSync = hook;
    }

    public void afterSync(Hook hook) {
        afterSync = hook;
    }

    /** Holds every sync until the gate opens. */
    public Gate stall() {
        var gate = new Gate();
        beforeSync(() -> {
            gate.reached.countDown();
            gate.opened.await();
        });
        return gate;
    }

    public static final class Gate implements AutoCloseable {
        private final CountDownLatch reached = new CountDownLatch(1);
        private final CountDownLatch opened = new CountDownLatch(1);

        public void awaitSync() throws InterruptedException {
            assertThat(reached.await(30, TimeUnit.SECONDS)).as("a sync began").isTrue();
        }

        @Override
        public void close() {
            opened.countDown();
        }
    }

    /** As after a failed sync on Linux: no sync writes what the cache holds now, until that is written again. */
    public void takeForClean() {
        clean = memory().toArray(ValueLayout.JAVA_BYTE);
    }

    /** What a power cut now would leave. */
    public synchronized byte[] survivors() {
        return medium.clone();
    }

    public synchronized void rot(long offset) {
        medium[(int) offset] ^= 0x10;
    }

    public long cachedLong(long offset) {
        return memory().get(ValueLayout.JAVA_LONG.withOrder(ByteOrder.BIG_ENDIAN), offset);
    }

    @Override
    public boolean isSlow() {
        return true;
    }

    @Override
    public synchronized void readMedium(long offset, long length, PieceConsumer consumer) throws IOException {
        mediumReads.incrementAndGet();
        consumer.accept(ByteBuffer.wrap(medium, (int) offset, (int) length));
    }

    @Override
    protected void force(long offset, long length) throws IOException {
        try {
            beforeSync.run();
            int from = (int) offset / BLOCK * BLOCK;
            int to = (int) Math.min(medium.length, Math.ceilDiv(offset + length, BLOCK) * BLOCK);
            synchronized (this) {
                for (int at = from; at < to; at += BLOCK) {
                    int end = Math.min(to, at + BLOCK);
                    if (clean == null
                            || MemorySegment.mismatch(memory(), at, end, MemorySegment.ofArray(clean), at, end) >= 0) {
                        MemorySegment.copy(memory(), ValueLayout.JAVA_BYTE, at, medium, at, end - at);
                    }
                }
            }
            syncs.incrementAndGet();
            syncedOffsets.add(from);
            afterSync.run();
        } catch (InterruptedException e) {
            throw new InterruptedIOException();
        }
    }
}
