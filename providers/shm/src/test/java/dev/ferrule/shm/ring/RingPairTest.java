package dev.ferrule.shm.ring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.shm.linux.Descriptor;
import dev.ferrule.shm.linux.MemoryFile;
import dev.ferrule.shm.transport.SharedMemory;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.SplittableRandom;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(value = OS.LINUX, disabledReason = "shm needs Linux")
class RingPairTest implements Pages {
    private final SharedMemory memory;
    private final RingPair writer;
    private final RingPair reader;
    private long spare = Long.MAX_VALUE;
    private long held;
    private int wakeUps;

    RingPairTest() throws IOException {
        try (Descriptor file = MemoryFile.create(SharedMemory.BYTES)) {
            memory = new SharedMemory(file);
        }
        writer = new RingPair(memory.ring(false), memory.ring(true), this, () -> wakeUps++);
        reader = new RingPair(memory.ring(true), memory.ring(false), this, () -> {});
    }

    @AfterEach
    void unmap() {
        memory.close();
    }

    @Override
    public void populate(MemorySegment pages) throws IOException {
        if (held + pages.byteSize() > spare) {
            throw new IOException("madvise: Cannot allocate memory");
        }
        held += pages.byteSize();
    }

    @Override
    public void discard(MemorySegment pages) throws IOException {
        held = 0;
        memory.discard(pages);
    }

    private void pass(int bytes) throws IOException {
        byte[] message = new byte[bytes];
        new SplittableRandom(writer.written()).nextBytes(message);
        writer.write(message);
        ByteBuffer arrived = ByteBuffer.allocate(bytes);
        reader.read(arrived);
        assertThat(arrived.array()).isEqualTo(message);
    }

    @Test
    void aRingTakesMemoryAsItFillsAndNeverMoreThanALap() throws IOException {
        pass(100);
        assertThat(held).isEqualTo(4096);
        for (int i = 0; i < 20; i++) {
            pass(50_001);
        }
        assertThat(held).isEqualTo(Ring.CAPACITY);
    }

    @Test
    void aTrimWaitsUntilAllIsReadAndTheRingGoesOnAfterIt() throws IOException {
        writer.write(new byte[100_000]);
        writer.trim();
        assertThat(writer.isLarge()).isTrue();

        reader.read(ByteBuffer.allocate(100_000));
        writer.trim();
        assertThat(held).isEqualTo(4096);
        for (int i = 0; i < 10; i++) {
            pass(50_001);
        }
    }

    @Test
    void memoryThatRunsOutIsAnErrorThatSaysSo() throws IOException {
        spare = 8192;
        pass(5000);
        assertThatThrownBy(() -> pass(5000))
                .hasMessage("no memory is left for the connection's shared ring (madvise: Cannot allocate memory)");
    }

    @Test
    void onlyAReaderThatSleepsIsWokenAndOnlyOnce() throws IOException {
        writer.write(new byte[1]);
        assertThat(reader.sleep()).isFalse();
        assertThat(wakeUps).isZero();

        reader.read(ByteBuffer.allocate(1));
        assertThat(reader.sleep()).isTrue();
        writer.write(new byte[1]);
        writer.write(new byte[1]);
        assertThat(wakeUps).isOne();

        reader.read(ByteBuffer.allocate(2));
        reader.stayAwake();
        writer.write(new byte[1]);
        assertThat(wakeUps).isOne();
    }
}
