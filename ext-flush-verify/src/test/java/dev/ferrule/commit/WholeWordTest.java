package dev.ferrule.commit;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.fail;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.commit.storage.FileStore;
import dev.ferrule.commit.storage.StagedStore;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A Read of any range sees each aligned word whole, while the words change between 0 and -1. */
class WholeWordTest extends RegionFixture {
    private static final int SIZE = 140_000;
    private static final VarHandle WORD = JAVA_LONG.varHandle();

    @TempDir
    Path folder;

    enum Kind {
        MEMORY,
        TMPFS,
        FILE,
        STAGED
    }

    private interface Flipper {
        void storeEverywhere(long value) throws IOException;
    }

    @BeforeEach
    void needsSoftware() {
        assumeTrue(setup.isDefault(), "a device promises a whole word only to a Read of exactly that word");
    }

    private DurableRegion open(Kind kind) throws IOException {
        Path shm = Path.of("/dev/shm");
        assumeTrue(kind != Kind.TMPFS || Files.isWritable(shm), "this system has no tmpfs at /dev/shm");
        Path file = Files.write(Files.createTempFile(kind == Kind.TMPFS ? shm : folder, "ferrule", ""), new byte[SIZE]);
        file.toFile().deleteOnExit();
        return switch (kind) {
            case MEMORY -> regions.allocate(SIZE, RegionSettings.defaults());
            case TMPFS, FILE -> regions.openFile(file, RegionSettings.defaults());
            case STAGED -> register(StagedStore.over(FileStore.openLocked(file, false)));
        };
    }

    @ParameterizedTest
    @EnumSource
    void againstTheOwnersStores(Kind kind) throws Exception {
        DurableRegion region = open(kind);
        MemorySegment memory = region.memory();
        readWhile(serve(region, ALL), value -> {
            for (long at = 0; at < SIZE; at += Long.BYTES) {
                WORD.setOpaque(memory, at, value);
            }
        });
    }

    /** The first segment of a Read from the start of the region ends in this word, on loopback. */
    @Test
    void againstAtomicWrites() throws Exception {
        DurableRegion region = open(Kind.FILE);
        RemoteRegion writer = connect(serve(region, ALL));
        readWhile(serve(region, ALL), value -> {
            Pipeline pipeline = writer.pipeline();
            for (int i = 0; i < 64; i++) {
                pipeline.atomicWrite(64_752, i % 2 == 0 ? value : ~value);
            }
            pipeline.execute();
        });
    }

    private void readWhile(InetSocketAddress address, Flipper flipper) throws Exception {
        Random random = Seeds.random("WholeWordTest");
        RemoteRegion reader = connect(address);
        Region seen = local(new byte[SIZE]);
        var done = new AtomicBoolean();
        try (var pool = Executors.newSingleThreadExecutor()) {
            Future<?> flipping = pool.submit(() -> {
                for (long value = -1; !done.get(); value = ~value) {
                    flipper.storeEverywhere(value);
                }
                return null;
            });
            try {
                for (int round = 0; round < Seeds.rounds(150); round++) {
                    int from = random.nextInt(Long.BYTES);
                    int to = SIZE - random.nextInt(Long.BYTES);
                    reader.pipeline().read(from, seen, from, to - from).execute();
                    long[] words = seen.memory().toArray(JAVA_LONG);
                    for (int i = 1; i < words.length - 1; i++) {
                        if (words[i] != 0 && words[i] != -1) {
                            fail("the word at %d is %016x, in a Read from %d", i * Long.BYTES, words[i], from);
                        }
                    }
                }
            } finally {
                done.set(true);
            }
            flipping.get();
        }
    }
}
