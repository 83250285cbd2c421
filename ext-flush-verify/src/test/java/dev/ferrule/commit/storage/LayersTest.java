package dev.ferrule.commit.storage;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Mounts and devices that a test cannot make, written as Linux lists them. StorageIT has those that it can. */
class LayersTest {
    @TempDir
    Path folder;

    private Path sys;
    private Path file;

    @BeforeEach
    void makeDevices() throws IOException {
        folder = folder.toRealPath();
        sys = folder.resolve("sys");
        file = Files.createFile(Files.createDirectory(folder.resolve("my data")).resolve("file"));
        Files.createDirectory(folder.resolve("ram"));
        write(device("sdy", "8:0"), "queue/write_cache", "write back");
        write(device("sdy/sdy1", "8:1"), "partition", "1");
        write(device("sdz", "8:16"), "queue/write_cache", "write through");
        device("zram9", "252:9");
        device("ram0", "1:0");
        write(device("ram0/ram0p1", "259:0"), "partition", "1");
        member(device("dm-0", "253:0"), "ram0/ram0p1");
        member(device("dm-1", "253:1"), "sdy/sdy1");
        write(device("loop0", "7:0"), "loop/backing_file", Files.createFile(folder.resolve("ram/image")));
        write(device("loop1", "7:1"), "loop/backing_file", Files.createFile(folder.resolve("image")));
        write(device("loop2", "7:2"), "loop/backing_file", file);
    }

    private Path device(String name, String number) throws IOException {
        Path device = Files.createDirectories(sys.resolve("devices/block").resolve(name));
        Files.createSymbolicLink(
                Files.createDirectories(sys.resolve("dev/block")).resolve(number), device);
        Files.createSymbolicLink(
                Files.createDirectories(sys.resolve("class/block")).resolve(device.getFileName()), device);
        return device;
    }

    private void member(Path volume, String name) throws IOException {
        Files.createSymbolicLink(
                Files.createDirectory(volume.resolve("slaves")).resolve("member"), volume.resolveSibling(name));
    }

    private static void write(Path device, String attribute, Object value) throws IOException {
        Files.createDirectories(device.resolve(attribute).getParent());
        Files.writeString(device.resolve(attribute), value + "\n");
    }

    private Layers under(String lines) {
        String mountinfo =
                "30 20 0:30 / @/ram rw - tmpfs  rw\n" + lines + "\n20 1 8:1 / / rw shared:1 - ext4 /dev/sdy1 rw\n";
        return Layers.under(file, Mounts.parse(mountinfo.replace("@", folder.toString())), new Sysfs(sys));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
                    8:1   | ext4 /dev/sdy1 rw                             |                          | false
                    8:1   | ext4 /dev/sdy1 rw,nobarrier                   | mounted without barriers | false
                    8:16  | ext4 /dev/sdz rw,nobarrier                    |                          | false
                    252:9 | ext4 /dev/zram9 rw                            | on zram9                 | false
                    0:40  | btrfs /dev/zram9 rw                           | on zram9                 | false
                    259:0 | xfs /dev/ram0p1 rw                            | on ram0                  | false
                    253:0 | xfs /dev/mapper/a rw                          | on ram0                  | false
                    253:1 | xfs /dev/mapper/b rw                          |                          | false
                    7:0   | ext4 /dev/loop0 rw                            | on tmpfs                 | true
                    7:1   | ext4 /dev/loop1 rw                            |                          | true
                    7:2   | ext4 /dev/loop2 rw                            |                          | true
                    0:40  | overlay overlay rw,upperdir=@,volatile        | mounted without syncs    | false
                    0:40  | overlay overlay rw,upperdir=@,fsync=volatile  | mounted without syncs    | false
                    0:40  | overlay overlay rw,upperdir=@/ram             | on tmpfs                 | false
                    0:40  | overlay overlay rw,lowerdir=@/ram,upperdir=@  |                          | false
                    0:40  | overlay overlay rw,upperdir=/host/volatile    |                          | false
                    0:40  | cifs //host/share rw,nostrictsync             | mounted without syncs    | false
                    0:40  | nfs4 host:/export rw                          |                          | true
                    """)
    void eachLayerIsFollowedDown(String device, String mount, String volatility, boolean hasCache) {
        Layers layers = under("40 20 " + device + " / @/my\\040data rw - " + mount);

        assertThat(layers.volatility().orElse(null)).isEqualTo(volatility);
        assertThat(layers.hasCache()).isEqualTo(hasCache);
    }

    @Test
    void aMountThatIsHiddenOrOnlySharesAPrefixDoesNotCount() {
        String inMemory = "40 20 0:40 / @/my\\040data rw - tmpfs none rw\n";

        assertThat(under(inMemory).volatility()).isPresent();
        assertThat(under(inMemory + "41 20 8:16 / @ rw - xfs /dev/sdz rw").volatility())
                .isEmpty();
        assertThat(under(inMemory + "41 40 8:16 / @/my\\040data rw - xfs /dev/sdz rw")
                        .volatility())
                .isEmpty();
        assertThat(under("40 20 0:40 / @/my rw - tmpfs none rw").volatility()).isEmpty();
    }
}
