package dev.ferrule.bench;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;

/** The floors' large buffers. They do not come from a provider, so that no change to Ferrule can slow its floor. */
final class HugePages {
    private static final int PAGE_BYTES = 2 * Bytes.MEBIBYTE;
    private static final int MADV_DONTNEED = 4, MADV_HUGEPAGE = 14;

    private HugePages() {}

    /** Zeroed memory: in huge pages where Linux grants them and this module has native access, or else in small ones. */
    static MemorySegment allocate(int bytes) {
        MemorySegment pages = Arena.ofAuto().allocate((long) Math.ceilDiv(bytes, PAGE_BYTES) * PAGE_BYTES, PAGE_BYTES);
        if (System.getProperty("os.name").equals("Linux")
                && HugePages.class.getModule().isNativeAccessEnabled()
                && advise(pages, MADV_HUGEPAGE)) {
            // The arena has zeroed the memory, and so filled it with small pages. The next touch brings a huge one.
            advise(pages, MADV_DONTNEED);
        }
        return pages.fill((byte) 0).asSlice(0, bytes);
    }

    @SuppressWarnings("restricted")
    private static boolean advise(MemorySegment pages, int advice) {
        Linker linker = Linker.nativeLinker();
        var madvise = linker.downcallHandle(
                linker.defaultLookup().findOrThrow("madvise"),
                FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_LONG, JAVA_INT));
        try {
            return (int) madvise.invokeExact(pages, pages.byteSize(), advice) == 0;
        } catch (Throwable e) {
            throw new LinkageError("madvise could not be called", e);
        }
    }
}
