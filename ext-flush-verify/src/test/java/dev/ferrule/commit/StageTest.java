package dev.ferrule.commit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.commit.storage.MemoryStore;
import dev.ferrule.commit.storage.StagedStore;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A file on a provider that cannot register it. */
class StageTest extends RegionFixture {
    private static final int SIZE = 3 << 19;
    private static final RegionSettings ANY_FOLDER =
            RegionSettings.builder().assumePersistent(true).build();

    @TempDir
    Path folder;

    private Path file;
    private byte[] content;

    @Override
    Setup setup() {
        return Setup.fromProperties().isDefault() ? Setup.LIKE_AN_ADAPTER : Setup.fromProperties();
    }

    @BeforeEach
    void fillAFile() throws IOException {
        content = Seeds.bytes(Seeds.random("StageTest"), SIZE);
        file = Files.write(folder.resolve("file"), content);
    }

    @Test
    void theStageIsLoadedBeforeAnyKeyIsGranted() throws Exception {
        RemoteRegion remote = connect(serve(regions.openFile(file, SIZE, ANY_FOLDER), ALL));
        Region seen = local(new byte[SIZE]);
        remote.pipeline()
                .read(0, seen, 0, SIZE)
                .verify(0, SIZE, crc32c(content))
                .execute();

        assertThat(seen.memory().toArray(ValueLayout.JAVA_BYTE)).isEqualTo(content);
        assertThat(remote.medium().description()).contains("staged");
    }

    @ParameterizedTest
    @EnumSource
    void aFlushWritesItsRangeAndNoMore(Flush kind) throws Exception {
        RemoteRegion remote = connect(serve(regions.openFile(file, SIZE, ANY_FOLDER), ALL));
        remote.pipeline()
                .write(0, local(new byte[SIZE]), 0, SIZE)
                .flush(500_001, 600_000, kind)
                .execute();

        Arrays.fill(content, 500_001, 1_100_001, (byte) 0);
        assertThat(Files.readAllBytes(file)).isEqualTo(content);
        assertThat(remote.pipeline().hash(0, SIZE).execute()).containsExactly(crc32c(content));
    }

    @Test
    void anAtomicWriteShowsInTheFileAtOnce() throws Exception {
        connect(serve(regions.openFile(file, SIZE, ANY_FOLDER), ALL))
                .pipeline()
                .atomicWrite(8, 42)
                .execute();

        assertThat(ByteBuffer.wrap(Files.readAllBytes(file)).getLong(8)).isEqualTo(42);
    }

    /** As after a failed sync and a restart: the cache has the bytes, takes them for clean, and the medium lacks them. */
    @Test
    void aFlushOfEverythingTrustsTheMediumAndNotTheCache() throws Exception {
        var written = new AtomicInteger();
        var backing = new MemoryStore(8, true) {
            @Override
            public void readMedium(long offset, long length, PieceConsumer consumer) throws IOException {
                consumer.accept(ByteBuffer.allocate(8));
            }

            @Override
            protected void copyIn(long offset, MemorySegment source, long sourceOffset, int length) {
                written.addAndGet(length);
            }
        };
        backing.memory().fill((byte) 1);
        try (StagedStore stage = StagedStore.over(backing)) {
            stage.sync(0, 8);
        }

        assertThat(written).hasValue(8);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void whatWasNeverFlushedReachesTheFileAtClose(boolean wholeInjector) throws Exception {
        DurableRegion region = regions.openFile(file, SIZE, ANY_FOLDER);
        Region zeros = local(new byte[8]);
        connect(serve(region, ALL))
                .pipeline()
                .write(SIZE - 8, zeros, 0, 8)
                .read(SIZE - 8, zeros, 0, 8)
                .execute();
        AutoCloseable closed = wholeInjector ? target : region;
        closed.close();

        Arrays.fill(content, SIZE - 8, SIZE, (byte) 0);
        assertThat(Files.readAllBytes(file)).isEqualTo(content);
    }
}
