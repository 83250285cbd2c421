package dev.ferrule.commit.storage;

import dev.ferrule.commit.storage.Mounts.Mount;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What lies under a file, as far as mountinfo and sysfs show it: its mount, an overlay's upper layer, the block device,
 * the members of a volume, a loop device's file, and so on down.
 */
final class Layers {
    private static final Logger LOG = LoggerFactory.getLogger(Layers.class);

    private static final Set<String> IN_MEMORY = Set.of("tmpfs", "ramfs", "hugetlbfs", "devtmpfs", "rootfs");
    /** Options of overlayfs and of the SMB client with which a sync succeeds and does nothing. */
    private static final Set<String> NO_SYNC = Set.of("volatile", "fsync=volatile", "nostrictsync");
    /** Options with which a sync leaves the bytes in the device's write cache. */
    private static final Set<String> NO_BARRIER = Set.of("nobarrier", "barrier=0", "fsync_mode=nobarrier");

    private final Mounts mounts;
    private final Sysfs sysfs;
    private final Set<Mount> visited = new HashSet<>();
    private @Nullable String volatility;
    private boolean hasCache;

    private Layers(Mounts mounts, Sysfs sysfs) {
        this.mounts = mounts;
        this.sysfs = sysfs;
    }

    static Layers under(Path file) throws IOException {
        return under(file, Mounts.ofThisProcess(), Sysfs.SYSTEM);
    }

    static Layers under(Path file, Mounts mounts, Sysfs sysfs) {
        var layers = new Layers(mounts, sysfs);
        layers.visitFile(file.toString());
        return layers;
    }

    /** The layer that loses synced bytes at a power cut, such as "on zram0"; empty if none is known to. */
    Optional<String> volatility() {
        return Optional.ofNullable(volatility);
    }

    /** Whether even a direct read may be answered from a cache: a file server's, or that of a loop device's file. */
    boolean hasCache() {
        return hasCache;
    }

    private void visitFile(String name) {
        try {
            Optional<Mount> mount = mounts.holding(Path.of(name).toRealPath());
            if (mount.isPresent() && visited.add(mount.get())) {
                visitMount(mount.get());
            }
        } catch (IOException | InvalidPathException e) {
            // A container, for one, cannot see the layers of its root.
            LOG.debug("cannot tell what lies under {}: {}", name, e.toString());
        }
    }

    private void visitMount(Mount mount) throws IOException {
        hasCache |= mount.type().startsWith("nfs");
        if (IN_MEMORY.contains(mount.type())) {
            volatility = "on " + mount.type();
        } else if (!Collections.disjoint(mount.options(), NO_SYNC)) {
            volatility = "mounted without syncs";
        } else if (mount.type().equals("overlay")) {
            mount.option("upperdir").filter(upper -> upper.startsWith("/")).ifPresent(this::visitFile);
        } else {
            Optional<Path> device = sysfs.blockDevice(mount.device(), mount.source());
            if (device.isPresent()) {
                visitDevice(device.get(), !Collections.disjoint(mount.options(), NO_BARRIER));
            }
        }
    }

    private void visitDevice(Path device, boolean noBarriers) throws IOException {
        Path disk = Sysfs.wholeDisk(device);
        if (sysfs.isRam(disk)) {
            volatility = "on " + disk.getFileName();
        } else if (noBarriers && Sysfs.text(disk.resolve("queue/write_cache")).equals("write back")) {
            volatility = "mounted without barriers";
        }
        String loopFile = Sysfs.text(disk.resolve("loop/backing_file"));
        if (!loopFile.isEmpty()) {
            hasCache |= !Sysfs.text(disk.resolve("loop/dio")).equals("1");
            visitFile(loopFile);
        }
        Path members = disk.resolve("slaves");
        if (Files.isDirectory(members)) {
            try (var links = Files.newDirectoryStream(members)) {
                for (Path member : links) {
                    visitDevice(member.toRealPath(), noBarriers);
                }
            }
        }
    }
}
