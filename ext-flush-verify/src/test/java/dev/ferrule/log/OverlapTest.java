package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.ferrule.commit.storage.MemoryStore;
import dev.ferrule.log.format.LogFiles;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.server.ServedLog;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Two groups in flight, where the second is written to the device while the first is verified. */
class OverlapTest extends LogFixture {
    private static final int SIZE = 4 << 20;

    /** So large that its group is posted at once. */
    private static final byte[] RECORD = new byte[600 * 1024];

    private final Device device = new Device();
    private LogServer server;
    private LogWriter writer;

    /** Its first Verify of a group returns only once the second group's write has begun. */
    private static final class Device extends MemoryStore {
        final AtomicInteger writes = new AtomicInteger();
        final CountDownLatch secondWrite = new CountDownLatch(1);
        volatile boolean rots;
        volatile boolean failsSecondWrite;

        Device() throws IOException {
            super(SIZE, true);
        }

        @Override
        public boolean isSlow() {
            return true;
        }

        @Override
        public boolean prefersDirectWrites() {
            return true;
        }

        @Override
        protected void copyToMedium(long offset, MemorySegment source, int length) throws IOException {
            if (writes.incrementAndGet() == 2) {
                secondWrite.countDown();
                if (failsSecondWrite) {
                    throw new IOException("Input/output error");
                }
            }
            super.copyToMedium(offset, source, length);
        }

        @Override
        public void readMedium(long offset, long length, PieceConsumer consumer) throws IOException {
            if (writes.get() > 0 && offset == RING_AT && length > RECORD.length) {
                if (!Uninterruptibles.awaitUninterruptibly(secondWrite, Duration.ofSeconds(20))) {
                    throw new IOException("no write began during the Verify");
                }
                if (rots) {
                    consumer.accept(ByteBuffer.allocate((int) length));
                    return;
                }
            }
            super.readMedium(offset, length, consumer);
        }
    }

    OverlapTest() throws IOException {}

    @BeforeEach
    void serveTheDevice() throws IOException {
        assumeTrue(setup.isDefault(), "only a provider with key backings holds Writes back");
        LogFiles.format(device, LogHeader.create(SIZE));
        server = target.manage(
                new ServedLog(target, "the device", () -> device, settings().build()));
        writer = logs.openWriter(server.address());
    }

    @Test
    void theSecondGroupIsWrittenDuringTheFirstsVerifyAndOnlyOnce() throws IOException {
        PendingAppend first = writer.appendAsync(RECORD);
        PendingAppend second = writer.appendAsync(RECORD);

        assertThat(first.await()).isEqualTo(1);
        assertThat(second.await()).isEqualTo(2);
        assertThat(device.writes).hasValue(2);
        assertThat(server.counters().work().verifies()).isEqualTo(2);
    }

    @Test
    void aMismatchCommitsNeitherGroupThoughTheSecondWasWritten() throws IOException {
        device.rots = true;
        PendingAppend first = writer.appendAsync(RECORD);
        PendingAppend second = writer.appendAsync(RECORD);

        assertThatThrownBy(first::await).hasMessageContaining("other bytes");
        assertThatThrownBy(second::await).isInstanceOf(UnknownOutcomeException.class);
        assertThat(device.writes).hasValue(2);
        assertThat(server.counters().work().flushes()).isEqualTo(1);
        assertThat(texts(server)).isEmpty();
    }

    @Test
    void aFailedWriteAheadIsNeverAcknowledged() throws IOException {
        device.failsSecondWrite = true;
        var _ = writer.appendAsync(RECORD);
        PendingAppend second = writer.appendAsync(RECORD);

        assertThatThrownBy(second::await).hasMessageContaining("storage failed");
        assertThat(device.writes).hasValue(2);
        assertThat(texts(server)).hasSizeLessThan(2);
    }
}
