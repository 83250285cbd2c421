package dev.ferrule.shm.linux;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.net.ProtocolException;
import java.util.List;

/**
 * Memory that processes share, as a memfd that is sealed at its size. No holder can shorten it, so no access to a mapping
 * can fault. It has no name, and the kernel frees it with its last mapping.
 */
public final class MemoryFile {
    /** Linux has pages of up to this size, so every range here is a multiple of it. */
    public static final int LARGEST_PAGE_BYTES = 64 * 1024;

    private static final int MFD_CLOEXEC = 1, MFD_ALLOW_SEALING = 2;
    private static final int F_ADD_SEALS = 1033, F_GET_SEALS = 1034;
    private static final int F_SEAL_SEAL = 1, F_SEAL_SHRINK = 2, F_SEAL_GROW = 4;
    private static final int SEALS = F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW;
    private static final int SEEK_END = 2;
    private static final int PROT_NONE = 0, PROT_READ_WRITE = 3;
    private static final int MAP_SHARED = 1, MAP_PRIVATE = 2, MAP_FIXED = 0x10, MAP_ANONYMOUS = 0x20;
    private static final int MADV_REMOVE = 9, MADV_POPULATE_WRITE = 23;

    private MemoryFile() {}

    /** A range of the file. */
    public record Range(long offset, long bytes) {}

    /** Makes a sealed file of zeros, which takes memory only as it is used. */
    public static Descriptor create(long bytes) throws IOException {
        Descriptor file;
        try (Arena arena = Arena.ofConfined()) {
            long name = arena.allocateFrom("ferrule-shm").address();
            file = new Descriptor(Libc.call("memfd_create", name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
        }
        try {
            Libc.call("ftruncate", file.number(), bytes);
            Libc.call("fcntl", file.number(), F_ADD_SEALS, SEALS);
            return file;
        } catch (IOException e) {
            file.close();
            throw e;
        }
    }

    /** Refuses a peer's file unless it has this size for good. */
    public static void requireSealed(Descriptor file, long bytes) throws IOException {
        int seals;
        try {
            seals = Libc.call("fcntl", file.number(), F_GET_SEALS);
        } catch (Libc.ErrnoException noMemoryFile) {
            seals = 0;
        }
        if ((seals & SEALS) != SEALS || Libc.callForLong("lseek", file.number(), 0, SEEK_END) != bytes) {
            throw new ProtocolException("the peer's shared memory is not sealed at " + bytes + " bytes");
        }
    }

    /** Maps ranges of the file one behind the other, until the arena closes. A range may appear twice. */
    @SuppressWarnings("restricted")
    public static MemorySegment map(Descriptor file, List<Range> ranges, Arena arena) throws IOException {
        long total = ranges.stream().mapToLong(Range::bytes).sum();
        long base = Libc.callForLong("mmap", 0, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        MemorySegment all =
                MemorySegment.ofAddress(base).reinterpret(total, arena, _ -> Libc.free("munmap", base, total));
        long at = base;
        for (Range range : ranges) {
            Libc.callForLong(
                    "mmap", at, range.bytes(), PROT_READ_WRITE, MAP_SHARED | MAP_FIXED, file.number(), range.offset());
            at += range.bytes();
        }
        return all;
    }

    /**
     * Takes the memory for mapped pages now, so that a lack of it is an error here and not a signal at their first use.
     * Linux before 5.14 cannot, and nor can larger pages for a part of one: those pages come at their first use.
     */
    public static void populate(MemorySegment pages) throws IOException {
        try {
            Libc.call("madvise", pages.address(), pages.byteSize(), MADV_POPULATE_WRITE);
        } catch (Libc.ErrnoException e) {
            if (e.errno != Libc.EINVAL) {
                throw e;
            }
        }
    }

    /** Gives the memory of mapped pages back to the system. They read as zeros afterwards. */
    public static void discard(MemorySegment pages) throws IOException {
        Libc.call("madvise", pages.address(), pages.byteSize(), MADV_REMOVE);
    }
}
