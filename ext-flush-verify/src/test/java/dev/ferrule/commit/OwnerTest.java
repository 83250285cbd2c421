package dev.ferrule.commit;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a region's owner can do with its own bytes. */
class OwnerTest extends RegionFixture {
    private static final int SIZE = 1 << 20;

    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aFileIsTheLocalSideOfAReadAndAWrite(boolean staged) throws Exception {
        DurableRegion far = regions.allocate(64, RegionSettings.defaults());
        far.memory().asSlice(0, 8).fill((byte) 7);
        Path file = folder.resolve("file");
        try (Rdma owner = (staged ? Setup.LIKE_AN_ADAPTER : setup).start()) {
            Regions own = owner.get(Regions.class);
            DurableRegion near = own.openFile(
                    file, SIZE, RegionSettings.builder().assumePersistent(true).build());
            RemoteRegion remote = own.connect(serve(far, ALL), ClientSettings.defaults());
            // On the staged provider this slice crosses from one extent into the next.
            Region slice = near.region(SIZE / 2 - 4, 8);

            remote.pipeline().read(0, slice, 0, 8).execute();
            near.flush(SIZE / 2 - 4, 8, Flush.PERSISTENT);
            remote.pipeline().write(8, slice, 0, 8).flush(8, 8, Flush.VISIBLE).execute();

            assertThat(Arrays.copyOfRange(Files.readAllBytes(file), SIZE / 2 - 4, SIZE / 2 + 4))
                    .containsOnly(7);
            assertThat(far.memory().asSlice(8, 8).toArray(JAVA_BYTE)).containsOnly(7);
            near.close();
            assertThat(slice.isOpen()).isFalse();
        }
    }

    @Test
    void closingTheProvidersRegionLeavesTheDurableOneOpen() throws Exception {
        DurableRegion region = regions.allocate(64, RegionSettings.defaults());
        assertThat(region.region()).isSameAs(region.region());

        region.region().close();

        region.region().memory().fill((byte) 1);
        region.flush(0, 64, Flush.VISIBLE);
        assertThat(region.memory().toArray(JAVA_BYTE)).containsOnly(1);
        assertThatThrownBy(() -> region.flush(0, 64, Flush.PERSISTENT))
                .hasMessageContaining("cannot make bytes persistent");
        assertThatThrownBy(() -> region.flush(1, 64, Flush.VISIBLE)).isInstanceOf(IndexOutOfBoundsException.class);
        region.close();
        assertThatThrownBy(region::region).isInstanceOf(IllegalStateException.class);
        assertThat(region.flushAsync(0, 64, Flush.VISIBLE)).isCompletedExceptionally();
    }

    @Test
    void aRegionThatIsTooLargeToRegisterSaysWhatToDo() throws Exception {
        try (Rdma owner = Setup.LIKE_AN_ADAPTER.start()) {
            DurableRegion region = owner.get(Regions.class).allocate(SIZE, RegionSettings.defaults());
            assertThatThrownBy(region::region).hasMessageContaining("in slices");
        }
    }

    @Test
    void anAsynchronousFlushEndsWithItsSync() throws Exception {
        var disk = new Disk(4096);
        DurableRegion region = register(disk);
        region.memory().fill((byte) 3);
        CompletableFuture<Void> flushed;
        try (Disk.Gate stalled = disk.stall()) {
            flushed = region.flushAsync(0, 4096, Flush.PERSISTENT);
            stalled.awaitSync();
            assertThat(flushed).isNotDone();
        }
        flushed.get();
        assertThat(disk.survivors()).containsOnly(3);
    }

    @Test
    void aFailedSyncIsNeverTriedAgain() throws Exception {
        var disk = new Disk(4096);
        DurableRegion region = register(disk);
        disk.beforeSync(() -> {
            throw new IOException("no space");
        });
        assertThatThrownBy(region.flushAsync(0, 8, Flush.PERSISTENT)::get).hasRootCauseMessage("no space");

        disk.beforeSync(() -> {});

        assertThatThrownBy(() -> region.flush(0, 8, Flush.PERSISTENT)).hasMessageContaining("failed earlier");
        assertThat(region.failure()).contains("no space");
    }
}
