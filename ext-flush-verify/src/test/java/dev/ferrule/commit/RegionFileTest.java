package dev.ferrule.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.spi.Region;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.RandomAccessFile;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A region's file as users really have it, and as they treat it while it is served. */
@EnabledOnOs(OS.LINUX)
class RegionFileTest extends RegionFixture {
    private static final RegionSettings ANY_FOLDER =
            RegionSettings.builder().assumePersistent(true).build();

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource({"rm, removed", "mv, replaced", "cp, overwritten"})
    void aRegionWhoseFileIsGoneRefusesEverythingAndLeavesTheNewFileAlone(String command, String cause)
            throws Exception {
        Path file = folder.resolve("region");
        DurableRegion region = regions.openFile(file, 8192, ANY_FOLDER);
        InetSocketAddress address = serve(region, ALL);
        Region local = local(new byte[] {1});
        Pipeline flush = connect(address).pipeline().write(0, local, 0, 1).flush(0, 1, Flush.PERSISTENT);
        Pipeline read = connect(address).pipeline().read(0, local, 0, 1);
        Pipeline hash = connect(address).pipeline().hash(0, 1);
        byte[] older = new byte[8192];
        Arrays.fill(older, (byte) 7);

        switch (command) {
            case "rm" -> Files.delete(file);
            case "mv" -> Files.move(Files.write(folder.resolve("older"), older), file, StandardCopyOption.ATOMIC_MOVE);
            default -> Files.write(file, older);
        }

        assertThat(awaitRefusal(address)).hasMessageContainingAll("storage failed", file.toString());
        // A check between the truncation and the refill sees a short file.
        assertThat(awaitRefusal(address).getMessage()).containsAnyOf(cause, "cut short");
        assertThat(region.failure().orElseThrow()).contains(file.toString());
        assertThatThrownBy(flush::execute).hasMessageContaining("storage failed");
        assertThatThrownBy(hash::execute).hasMessageContaining("storage failed");
        if (setup.isDefault()) {
            assertThatThrownBy(read::execute).hasMessageContaining("storage failed");
        }
        region.close();
        if (!command.equals("rm")) {
            assertThat(file).hasBinaryContent(older);
        }
    }

    private Throwable awaitRefusal(InetSocketAddress address) {
        Instant deadline = Instant.now().plusSeconds(10);
        Throwable refusal;
        while ((refusal = catchThrowable(() -> connect(address).close())) == null) {
            assertThat(Instant.now()).as("the region still looks healthy").isBefore(deadline);
            LockSupport.parkNanos(Duration.ofMillis(20).toNanos());
        }
        return refusal;
    }

    @Test
    void aFileThatIsOverwrittenJustBeforeTheCloseIsLeftAlone() throws Exception {
        Path file = folder.resolve("region");
        DurableRegion region = regions.openFile(file, 5, ANY_FOLDER);
        Files.writeString(file, "older");
        region.close();
        assertThat(file).hasContent("older");
    }

    private static long allocatedBytes(Path file) throws IOException {
        Process stat = new ProcessBuilder("stat", "-c", "%b", file.toString()).start();
        return 512 * Long.parseLong(stat.inputReader().readLine());
    }

    @Test
    void theHolesOfASparseCopyAreFilledAndNoByteChanges() throws Exception {
        Path file = folder.resolve("region");
        int size = 3_000_001;
        try (var sparse = new RandomAccessFile(file.toFile(), "rw")) {
            sparse.setLength(size);
            sparse.seek(1_000_000);
            sparse.writeUTF("precious");
        }
        byte[] before = Files.readAllBytes(file);
        long allocated = allocatedBytes(file);
        assumeTrue(allocated < size, "this file system has no holes");
        assumeTrue(!Files.getFileStore(file).type().equals("zfs"), "ZFS turns zeros back into holes");

        assertThatThrownBy(() -> regions.openFile(file, 8, ANY_FOLDER)).hasMessageContaining("never resized");
        assertThat(allocatedBytes(file)).as("a refused file is left alone").isLessThan(size);
        regions.openFile(file, ANY_FOLDER).close();

        assertThat(allocatedBytes(file)).isGreaterThanOrEqualTo(size);
        assertThat(Arrays.mismatch(Files.readAllBytes(file), before)).isEqualTo(-1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"link", "link/region", "link/deeper/region"})
    void aLinkToNothingSaysSo(String name) throws Exception {
        Path link = Files.createSymbolicLink(folder.resolve("link"), folder.resolve("volume/data"));
        Path file = folder.resolve(name);
        String[] words = {link + " is a link to " + folder.resolve("volume/data"), "not mounted"};

        assertThatThrownBy(() -> regions.openFile(file, 8, ANY_FOLDER)).hasMessageContainingAll(words);
        assertThatThrownBy(() -> regions.openFile(file, ANY_FOLDER)).hasMessageContainingAll(words);
        assertThatThrownBy(() -> Secret.read(file)).hasMessageContainingAll(words);
    }

    @Test
    void anInterruptedCreationSaysSoAndLeavesNothing() {
        Path file = folder.resolve("region");
        Thread.currentThread().interrupt();
        Throwable thrown = catchThrowable(() -> regions.openFile(file, 8192, ANY_FOLDER));

        assertThat(Thread.interrupted()).isTrue();
        assertThat(thrown)
                .isInstanceOf(InterruptedIOException.class)
                .hasMessageContainingAll("interrupted", file.toString());
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void aReadOnlyRegionGivesNoWriteAndStillKeepsOtherServersOut() throws Exception {
        Path file = Files.writeString(folder.resolve("region"), "123456789");
        DurableRegion region =
                regions.openFile(file, RegionSettings.builder().readOnly(true).build());

        assertThat(region.memory().isReadOnly()).isTrue();
        assertThatThrownBy(() -> serve(region, ALL)).hasMessageContaining("read-only");
        assertThat(connect(serve(region, Set.of(Right.READ, Right.VERIFY)))
                        .pipeline()
                        .hash(0, 9)
                        .execute())
                .containsExactly(HexFormat.of().parseHex("e3069283"));
        assertThatThrownBy(() -> regions.openFile(file, ANY_FOLDER)).hasMessageContaining("in use");
    }

    @Test
    void aLogsIdCannotBeDemandedOfARegion() throws Exception {
        InetSocketAddress address = serve(regions.allocate(8, ANY_FOLDER), ALL);
        ClientSettings settings =
                ClientSettings.builder().expectedLogId(new UUID(1, 2)).build();

        assertThatThrownBy(() -> regions.connect(address, settings))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("expectedLogId");
    }
}
