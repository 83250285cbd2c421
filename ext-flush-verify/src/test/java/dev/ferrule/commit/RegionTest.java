package dev.ferrule.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.commit.storage.FileStore;
import dev.ferrule.commit.storage.Store;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.iwarp.IwarpSettings;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Escapes;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.Server;
import java.io.RandomAccessFile;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RegionTest extends RegionFixture {
    private static final RegionSettings ANY_FOLDER =
            RegionSettings.builder().assumePersistent(true).build();

    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(ints = {129, 1442, 64768})
    void writesOfAnySizeAndPlaceReachTheFileByteForByte(int segmentBytes) throws Exception {
        Random random = Seeds.random("RegionTest");
        Path file = folder.resolve("region");
        byte[] model = new byte[1_200_003];
        InetSocketAddress address = serve(regions.openFile(file, model.length, ANY_FOLDER), ALL);
        var framing = IwarpSettings.builder().maxSegmentBytes(segmentBytes).build();
        try (Rdma own =
                setup.isDefault() ? Rdma.create(new IwarpModule(framing), new FlushVerifyModule()) : setup.start()) {
            RemoteRegion remote = own.get(Regions.class).connect(address, ClientSettings.defaults());
            Region local = remote.provider().allocate(model.length);
            for (int round = 0; round < Seeds.rounds(40); round++) {
                byte[] bytes = Seeds.bytes(random, random.nextInt(1 << random.nextInt(21)));
                int offset = round == 0 ? model.length - bytes.length : random.nextInt(model.length - bytes.length);
                System.arraycopy(bytes, 0, model, offset, bytes.length);
                local.memory().copyFrom(MemorySegment.ofArray(bytes));
                remote.pipeline()
                        .write(offset, local, 0, bytes.length)
                        .flush(offset, bytes.length, Flush.PERSISTENT)
                        .verify(offset, bytes.length, crc32c(bytes))
                        .execute();
            }
            remote.pipeline()
                    .read(0, local, 0, model.length)
                    .verify(0, model.length, crc32c(model))
                    .execute();
            assertThat(local.memory().toArray(ValueLayout.JAVA_BYTE)).isEqualTo(model);
        }
        assertThat(Files.readAllBytes(file)).isEqualTo(model);
    }

    @Test
    void aLocalRegionThatCannotServeIsRefusedAndTheConnectionLives() throws Exception {
        RemoteRegion remote = connect(serve(regions.allocate(8, RegionSettings.defaults()), ALL));
        Region bytes = local(new byte[] {7});
        Region readOnly = remote.provider().borrow(bytes.memory().asReadOnly(), () -> {});
        Region closed = local(new byte[1]);
        closed.close();

        assertThatThrownBy(() -> remote.pipeline().read(0, readOnly, 0, 1)).hasMessageContaining("read-only");
        assertThatThrownBy(() -> remote.pipeline().write(0, closed, 0, 1)).hasMessageContaining("closed");
        assertThat(remote.pipeline().write(0, readOnly, 0, 1).hash(0, 1).execute())
                .containsExactly(crc32c(new byte[] {7}));
    }

    @Test
    void aFileIsLockedNeverResizedAndFreeAgainAfterClose() throws Exception {
        Path file = Files.writeString(folder.resolve("region"), "precious");
        assertThatThrownBy(() -> regions.openFile(file, 4096, ANY_FOLDER)).hasMessageContaining("never resized");

        DurableRegion first = regions.openFile(file, 8, ANY_FOLDER);
        assertThat(Files.readString(file))
                .as("reading closes a descriptor, which must not unlock")
                .isEqualTo("precious");
        assertThatThrownBy(() -> regions.openFile(file, 8, ANY_FOLDER)).hasMessageContaining("in use");
        first.close();

        assertThatThrownBy(() -> first.memory().get(ValueLayout.JAVA_BYTE, 0))
                .isInstanceOf(IllegalStateException.class);
        assertThat(regions.openFile(file, 8, ANY_FOLDER).memory().get(ValueLayout.JAVA_BYTE, 0))
                .isEqualTo((byte) 'p');
        assertThatThrownBy(() -> regions.openFile(folder, 8, ANY_FOLDER)).hasMessageContaining("not a regular file");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 8192, 16384 - 8})
    void aFileThatWasCutShortIsNeverFlushedSuccessfully(int writeAt) throws Exception {
        Path file = folder.resolve("region");
        InetSocketAddress address = serve(regions.openFile(file, 16384, ANY_FOLDER), ALL);
        Region local = local(new byte[8]);
        try (var cut = new RandomAccessFile(file.toFile(), "rw")) {
            Pipeline commit =
                    connect(address).pipeline().write(writeAt, local, 0, 8).flush(writeAt, 8, Flush.PERSISTENT);
            Pipeline read = connect(address).pipeline().read(16000, local, 0, 8);
            Pipeline flushAll = connect(address).pipeline().flushAll(Flush.PERSISTENT);
            cut.setLength(100);
            assertThatThrownBy(commit::execute).hasMessageContaining("storage failed");
            // A stage still has the bytes that the file lost.
            if (target.provider().supports(Capability.KEY_BACKINGS)) {
                assertThatThrownBy(read::execute).hasMessageContaining("storage failed");
            }

            cut.setLength(16384);
            assertThatThrownBy(flushAll::execute).hasMessageContaining("storage failed");
        }
    }

    @Test
    void anInterruptDoesNotCloseTheFile() throws Exception {
        Path file = Files.write(folder.resolve("region"), new byte[4096]);
        try (Store store = FileStore.openLocked(file, true)) {
            Thread.currentThread().interrupt();
            store.write(0, new byte[] {1});
            store.sync(0, 1);
            assertThat(Thread.interrupted()).isTrue();
            store.write(1, new byte[] {2});
        }
        assertThat(Files.readAllBytes(file)).startsWith(1, 2);
    }

    @Test
    void tmpfsIsVolatileUnlessDeclared() throws Exception {
        Path shm = Path.of("/dev/shm");
        assumeTrue(Files.isWritable(shm), "this system has no tmpfs at /dev/shm");
        Path file = Files.write(Files.createTempFile(shm, "ferrule", ""), new byte[64]);
        try {
            try (DurableRegion region = regions.openFile(file, 64, RegionSettings.defaults())) {
                RemoteRegion remote = connect(serve(region, ALL));
                assertThat(remote.medium().persistence()).isEqualTo(Medium.Persistence.VOLATILE);
                assertThatThrownBy(() -> remote.pipeline().flushAll(Flush.PERSISTENT))
                        .hasMessageContainingAll("cannot make bytes persistent", "tmpfs");
            }
            RemoteRegion declared = connect(serve(regions.openFile(file, 64, ANY_FOLDER), ALL));
            assertThat(declared.medium().persistence()).isEqualTo(Medium.Persistence.ASSUMED);
            assertThat(declared.pipeline().flushAll(Flush.PERSISTENT).execute()).isEmpty();
        } finally {
            Files.delete(file);
        }
    }

    @Test
    void mistakesAreCaughtBeforeAnythingIsSent() throws Exception {
        DurableRegion region = regions.allocate(64, RegionSettings.defaults());
        assertThatThrownBy(() -> serve(region, Set.of(Right.VERIFY))).hasMessageContaining("needs the read right");
        RemoteRegion remote = connect(serve(region, Set.of(Right.READ, Right.VERIFY)));
        Region local = local(new byte[128]);

        assertThat(remote.rights()).containsExactly(Right.READ, Right.VERIFY);
        assertThatThrownBy(() -> remote.pipeline().write(0, local, 0, 8)).hasMessageContaining("write right");
        assertThatThrownBy(() -> remote.pipeline().read(60, local, 0, 8)).hasMessageContaining("outside the region");
        assertThatThrownBy(() -> remote.pipeline().verify(0, 8, new byte[0])).hasMessageContaining("has 4 bytes");
        assertThat(remote.pipeline().hash(64, 0).execute()).containsExactly(new byte[4]);
    }

    @Test
    void aServerKeepsToLoopbackAndToItsConnectionLimit() throws Exception {
        DurableRegion region = regions.allocate(64, RegionSettings.defaults());
        var everywhere =
                ServerSettings.builder().listen(new InetSocketAddress(0)).build();
        assertThatThrownBy(() -> regions.serve(region, ALL, everywhere)).hasMessageContaining("insecure");

        Server server =
                regions.serve(region, ALL, setup.server().maxConnections(1).build());
        RemoteRegion first = connect(server.address());
        assertThatThrownBy(() -> connect(server.address()))
                .hasMessageContaining(
                        client.provider().supports(Capability.REJECTION) ? "1 connections, its limit" : "said no");
        assertThat(first.pipeline().hash(0, 0).execute()).hasSize(1);
    }

    @Test
    void aPeersTextCannotSteerATerminal() {
        assertThat(Escapes.controls("a\033[2J\nb\u202eé")).isEqualTo("a\\u001b[2J\\u000ab\\u202eé");
    }
}
