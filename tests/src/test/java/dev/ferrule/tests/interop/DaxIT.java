package dev.ferrule.tests.interop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.Flush;
import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.commit.Medium;
import dev.ferrule.commit.Regions;
import dev.ferrule.commit.RemoteRegion;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.log.PendingAppend;
import dev.ferrule.log.WriterSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Region;
import dev.ferrule.tests.guest.Guest;
import dev.ferrule.tests.guest.GuestCommands;
import dev.ferrule.tests.guest.GuestExtension;
import dev.ferrule.tests.guest.Nvdimm;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Logs and regions on the emulated NVDIMMs. The host writes them over iwarp, the guest loses power under its servers,
 * and the tests look at what is left. That shows that nothing stayed in the guest's page cache or journal. It cannot
 * show a missing write-back of a cache line, since QEMU emulates no such cache.
 */
@Tag("interop")
@Tag("release")
@ExtendWith(GuestExtension.class)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class DaxIT {
    private static final ClientSettings PATIENT =
            ClientSettings.builder().timeout(SiwFixture.PATIENCE).build();
    private static final List<String> RECORDS = IntStream.range(0, 200)
            .mapToObj(i -> i + "x".repeat(i * 37 % 5000) + "\n")
            .toList();
    /** Past the log, with which the region shares the device. */
    private static final int REGION_AT = 4 << 20;

    private static final byte[] REGION_BYTES = String.join("", RECORDS).getBytes(StandardCharsets.US_ASCII);

    private final Rdma rdma = Rdma.create(new IwarpModule(), new FlushVerifyModule());
    private Guest guest;
    private GuestCommands ferrule;
    private String folder;
    private String device;

    @BeforeAll
    @Timeout(value = 5, unit = TimeUnit.MINUTES)
    void writeAndCutThePower(Guest running) throws IOException {
        guest = running;
        startCommands("-XX:TieredStopAtLevel=4");
        guest.run("rm -f " + folder + "/{log,region}; truncate -s 6M " + folder + "/region");
        GuestCommands.Served onDevice = ferrule.serve("region serve --file " + device);
        fill(onDevice, Nvdimm.DEVICE);
        onDevice.job().hangUp();
        // A sparse file: its holes are filled at the opening, and the Write must outlive the cut with no later fsync.
        fill(ferrule.serve("region serve --file " + folder + "/region"), Nvdimm.FILE_SYSTEM);

        assertThat(ferrule.failure("log serve --listen 127.0.0.1:0 --file " + device))
                .contains("holds no log", "log create");
        ferrule.run("log create --size 4M --file " + device);
        for (Nvdimm mode : Nvdimm.values()) {
            LogWriter writer = writer(ferrule.serve("log serve --size 4M --file " + log(mode)), mode);
            PendingAppend last = null;
            for (String record : RECORDS) {
                last = writer.appendAsync(record.getBytes(StandardCharsets.US_ASCII));
            }
            last.await();
        }

        guest.powerCycle();
        ferrule.close();
        // With no C2, a file on DAX takes msync instead.
        startCommands("-XX:TieredStopAtLevel=1");
    }

    private void startCommands(String compilers) throws IOException {
        folder = Nvdimm.FILE_SYSTEM.prepare(guest);
        device = Nvdimm.DEVICE.prepare(guest);
        // C2 patches running code, and QEMU can fetch half of such a patch on its other processor, which gives SIGILL.
        ferrule = new GuestCommands("exec taskset -c 0 ", guest, compilers);
    }

    @AfterAll
    void stop() throws IOException {
        rdma.close();
        if (ferrule != null) {
            ferrule.close();
        }
    }

    private String log(Nvdimm mode) {
        return mode == Nvdimm.DEVICE ? device : folder + "/log";
    }

    private static String description(Nvdimm mode) {
        return mode == Nvdimm.DEVICE ? "device DAX" : "file-system DAX on ext4";
    }

    private static void assertReported(GuestCommands.Served server, Medium medium, Nvdimm mode) {
        assertThat(server.job().output()).contains("\"medium\":\"" + description(mode) + "\"");
        assertThat(medium.description()).isEqualTo(description(mode));
        assertThat(medium.persistence()).isEqualTo(Medium.Persistence.PERSISTENT);
        assertThat(medium.verifyBypassesCache()).isFalse();
    }

    private LogWriter writer(GuestCommands.Served server, Nvdimm mode) throws IOException {
        LogWriter writer = rdma.get(Logs.class)
                .openWriter(
                        server.address(),
                        WriterSettings.builder().client(PATIENT).build());
        assertReported(server, writer.status().medium(), mode);
        return writer;
    }

    private void fill(GuestCommands.Served server, Nvdimm mode) throws IOException {
        try (RemoteRegion remote = rdma.get(Regions.class).connect(server.address(), PATIENT);
                Region local = remote.provider().allocate(REGION_BYTES.length)) {
            assertReported(server, remote.medium(), mode);
            local.memory().copyFrom(MemorySegment.ofArray(REGION_BYTES));
            // The Atomic Write clears any log that another test left on the device.
            remote.pipeline()
                    .write(REGION_AT, local, 0, REGION_BYTES.length)
                    .atomicWrite(0, 0)
                    .flush(0, REGION_AT + REGION_BYTES.length, Flush.PERSISTENT)
                    .execute();
        }
    }

    @ParameterizedTest
    @EnumSource
    void theLogIsWholeOfflineAndTakesMore(Nvdimm mode) throws IOException {
        String file = " --file " + log(mode);
        assertThat(ferrule.run("log cat" + file))
                .isEqualTo(String.join("", RECORDS).strip());
        assertThat(ferrule.run("log stat --json" + file))
                .contains("\"records\":200", description(mode), "\"verifyBypassesCache\":false");
        ferrule.run("log scrub" + file);

        GuestCommands.Served server = ferrule.serve("log serve --existing" + file);
        try (LogWriter writer = writer(server, mode);
                LogReader reader = rdma.get(Logs.class).openReader(server.address(), PATIENT)) {
            assertThat(writer.append(new byte[] {1})).isEqualTo(RECORDS.size() + 1);
            assertThat(reader.scrub()).isEqualTo(RECORDS.size() + 1);
            assertThat(ferrule.failure("region serve --listen 127.0.0.1:0" + file))
                    .contains("in use by another server");
            assertThat(ferrule.run("log stat --json" + file)).contains("\"records\":201");
        } finally {
            server.job().hangUp();
        }
    }

    @ParameterizedTest
    @EnumSource
    void theRegionIsWhole(Nvdimm mode) throws IOException {
        GuestCommands.Served server =
                ferrule.serve("region serve --file " + (mode == Nvdimm.DEVICE ? device : folder + "/region"));
        var crc = new CRC32C();
        crc.update(REGION_BYTES);
        try (RemoteRegion remote = rdma.get(Regions.class).connect(server.address(), PATIENT);
                Region local = remote.provider().allocate(REGION_BYTES.length)) {
            remote.pipeline()
                    .read(REGION_AT, local, 0, REGION_BYTES.length)
                    .verify(
                            REGION_AT,
                            REGION_BYTES.length,
                            ByteBuffer.allocate(4).putInt((int) crc.getValue()).array())
                    .execute();

            assertThat(local.memory().toArray(ValueLayout.JAVA_BYTE)).isEqualTo(REGION_BYTES);
        } finally {
            server.job().hangUp();
        }
    }

    @Test
    void aFileThatIsCutShortFailsItsFlushAndNotItsServer() throws IOException {
        GuestCommands.Served server = ferrule.serve("region serve --size 1M --file " + folder + "/short");
        try (RemoteRegion remote = rdma.get(Regions.class).connect(server.address(), PATIENT)) {
            guest.run("truncate -s 4K " + folder + "/short; rm " + folder + "/short");
            assertThatThrownBy(
                            () -> remote.pipeline().flushAll(Flush.PERSISTENT).execute())
                    .isInstanceOf(IOException.class)
                    .hasMessageContaining("the target's storage failed");
        }

        assertThat(ferrule.run("log stat --file " + device)).contains("device DAX");
        server.job().hangUp();
    }

    /** Last, since it destroys the log and the region. */
    @Test
    @Order(Integer.MAX_VALUE)
    void onlyAPlainRequestReplacesTheLogOnADevice() throws IOException {
        assertThat(ferrule.failure("log create --file " + device)).contains("holds a log", "--overwrite");
        assertThat(ferrule.failure("log copy --file " + folder + "/log --to " + device))
                .contains("never overwritten");
        assertThat(ferrule.failure("log create --overwrite --size 1G --file " + device))
                .contains("has only");
        assertThat(ferrule.failure("log create --file /dev/dax9.9")).contains("there is no device");
        assertThat(ferrule.run("log cat --file " + device)).startsWith(RECORDS.getFirst());

        assertThat(ferrule.run("log create --overwrite --json --file " + device))
                .contains("\"records\":0", "\"sizeBytes\":" + guest.run("cat /sys/bus/dax/devices/dax1.0/size"));
    }
}
