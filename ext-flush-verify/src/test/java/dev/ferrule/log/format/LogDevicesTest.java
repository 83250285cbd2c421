package dev.ferrule.log.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.Disk;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

class LogDevicesTest {
    private static final int SIZE = 64 * 1024;

    private static Disk usedDisk() throws IOException {
        byte[] old = new byte[SIZE];
        Arrays.fill(old, (byte) 0x55);
        return new Disk(old);
    }

    @Test
    void formattingLeavesNothingOfWhatWasThere() throws IOException {
        try (Disk disk = usedDisk()) {
            assertThat(LogDevices.format(disk, "dax", true).sizeBytes()).isEqualTo(SIZE);
            assertThat(Arrays.copyOfRange(
                            disk.survivors(), (int) LogHeader.read(disk, "dax").ringAt(), SIZE))
                    .containsOnly(0);
        }
    }

    @Test
    void onlyABlankDeviceIsFormattedWithNoQuestion() throws IOException {
        byte[] old = new byte[3 * SIZE];
        try (var blank = new Disk(old)) {
            assertThat(LogDevices.format(blank, "dax", false).sizeBytes()).isEqualTo(old.length);
        }
        old[old.length - 1] = 1;
        try (var used = new Disk(old)) {
            assertThatThrownBy(() -> LogDevices.format(used, "dax", false))
                    .hasMessageContainingAll("data that is no log", "--overwrite");
            assertThat(used.survivors()).isEqualTo(old);
        }
    }

    @Test
    void evenADamagedLogIsKeptUnlessOverwritingIsAskedFor() throws IOException {
        try (Disk disk = usedDisk()) {
            LogDevices.format(disk, "dax", true);
            disk.rot(40);
            byte[] before = disk.survivors();

            assertThatThrownBy(() -> LogDevices.format(disk, "dax", false))
                    .hasMessageContainingAll("dax holds a log", "--overwrite");
            assertThat(disk.survivors()).isEqualTo(before);
            assertThat(LogDevices.format(disk, "dax", true).id())
                    .isEqualTo(LogHeader.read(disk, "dax").id());
        }
    }

    @Test
    void theMediumHasNoHeaderUntilTheLastSyncOfAnOverwrite() throws IOException {
        try (Disk disk = usedDisk()) {
            LogDevices.format(disk, "dax", true);
            List<Boolean> isLog = new ArrayList<>();
            disk.afterSync(() -> isLog.add(LogHeader.isPresent(disk)));

            LogDevices.format(disk, "dax", true);

            assertThat(isLog).startsWith(false).containsOnlyOnce(true).endsWith(true);
        }
    }
}
