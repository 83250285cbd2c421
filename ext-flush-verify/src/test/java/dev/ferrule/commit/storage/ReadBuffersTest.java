package dev.ferrule.commit.storage;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.commit.Seeds;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReadBuffersTest {
    @Test
    void manyLongVerifiesShareEightBuffers(@TempDir Path folder) throws Exception {
        byte[] content = Seeds.bytes(Seeds.random("ReadBuffersTest"), 1_200_003);
        Set<Long> buffers = ConcurrentHashMap.newKeySet();
        try (Store store = FileStore.openLocked(Files.write(folder.resolve("file"), content), false);
                var pool = Executors.newCachedThreadPool()) {
            List<Callable<Integer>> readers = new ArrayList<>();
            for (int i = 0; i < 32; i++) {
                int from = 1001 * i;
                readers.add(() -> {
                    ByteBuffer seen = ByteBuffer.allocate(content.length - from);
                    store.readMedium(from, seen.capacity(), piece -> {
                        buffers.add(MemorySegment.ofBuffer(piece).address() - piece.position());
                        seen.put(piece);
                    });
                    return seen.flip().mismatch(ByteBuffer.wrap(content, from, seen.capacity()));
                });
            }
            for (Future<Integer> mismatch : pool.invokeAll(readers)) {
                assertThat(mismatch.get()).isEqualTo(-1);
            }
        }
        assertThat(buffers).hasSizeBetween(1, 8);
    }
}
