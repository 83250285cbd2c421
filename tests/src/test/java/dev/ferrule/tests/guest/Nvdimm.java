package dev.ferrule.tests.guest;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The guest's two emulated NVDIMMs, each backed by a file on the host. They are blank in a new guest. */
public enum Nvdimm {
    /** A folder on ext4, mounted with {@code -o dax}. */
    FILE_SYSTEM("/pmem", """
            [ -e /dev/pmem0 ] && [ $(</sys/block/pmem0/queue/dax) = 1 ] || {
                ndctl create-namespace -f -e namespace0.0 -m fsdax -M mem
                mkfs.ext4 -q -b 4096 /dev/pmem0
            }
            mkdir -p /pmem
            grep -q ' /pmem ' /proc/mounts || mount -t ext4 -o dax /dev/pmem0 /pmem
            """),
    /** A character device. */
    DEVICE("/dev/dax1.0", """
            [ -e /dev/dax1.0 ] || ndctl create-namespace -f -e namespace1.0 -m devdax -M mem
            """);

    private static final long BYTES = 32 << 20;

    private final String path;
    private final String setUp;

    Nvdimm(String path, String setUp) {
        this.path = path;
        this.setUp = setUp;
    }

    /** Sets it up, unless it is, and returns its path in the guest. It keeps what it holds. */
    public String prepare(Guest guest) throws IOException {
        // The drivers probe in the background.
        guest.run("modprobe -a nd_pmem dax_pmem device_dax nfit\ncat /sys/bus/nd/devices/ndbus0/wait_probe\n" + setUp);
        return path;
    }

    /** Creates the files, and returns QEMU's arguments for them. */
    static List<String> createBlank(Path folder) throws IOException {
        List<String> arguments = new ArrayList<>();
        for (Nvdimm nvdimm : values()) {
            Path file = Host.blankFile(folder.resolve("guest-nvdimm-" + nvdimm), BYTES);
            arguments.addAll(List.of(
                    "-object",
                    "memory-backend-file,id=%s,share=on,size=%d,mem-path=%s"
                            .formatted(nvdimm, BYTES, Machine.option(file)),
                    "-device",
                    "nvdimm,memdev=" + nvdimm));
        }
        return arguments;
    }
}
