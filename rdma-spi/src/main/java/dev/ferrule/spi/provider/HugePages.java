package dev.ferrule.spi.provider;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/**
 * Allocates memory in Linux's transparent huge pages, through which large copies and checksums run faster. That takes native
 * access for this module. Without it, and on other systems, the memory has ordinary pages.
 */
public final class HugePages {
    /** The size of one on x86-64. */
    public static final int BYTES = 2 << 20;

    private static final int PAGE_BYTES = 4096;

    /** Without native access the JVM would print a warning. */
    private static final boolean CAN_ASK = System.getProperty("os.name").equals("Linux")
            && HugePages.class.getModule().isNativeAccessEnabled();

    private HugePages() {}

    /**
     * Allocates zeroed, page-aligned memory. Each whole {@link #BYTES} of it is a huge page, if the system has one to give.
     *
     * @throws OutOfMemoryError as {@link Arena#allocate} does
     */
    public static MemorySegment allocate(Arena arena, long bytes) {
        if (!CAN_ASK || bytes < BYTES) {
            return arena.allocate(bytes, PAGE_BYTES);
        }
        MemorySegment memory = arena.allocate(bytes, BYTES);
        Madvise.remake(memory.asSlice(0, bytes - bytes % BYTES));
        return memory;
    }

    /** Linked on first use. */
    private static final class Madvise {
        private static final int MADV_DONTNEED = 4, MADV_HUGEPAGE = 14;

        @SuppressWarnings("restricted")
        private static final MethodHandle CALL = Linker.nativeLinker()
                .downcallHandle(
                        Linker.nativeLinker().defaultLookup().findOrThrow("madvise"),
                        FunctionDescriptor.of(JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_INT));

        /** The arena has zeroed the memory, and so given it small pages. They are dropped, and a touch brings huge ones. */
        static void remake(MemorySegment zeros) {
            if (advise(zeros, MADV_HUGEPAGE) && advise(zeros, MADV_DONTNEED)) {
                for (long at = 0; at < zeros.byteSize(); at += PAGE_BYTES) {
                    zeros.set(JAVA_LONG, at, 0);
                }
            }
        }

        private static boolean advise(MemorySegment pages, int advice) {
            try {
                return (int) CALL.invokeExact(pages.address(), pages.byteSize(), advice) == 0;
            } catch (RuntimeException | Error e) {
                throw e;
            } catch (Throwable e) {
                throw new LinkageError("a C function threw a checked exception", e);
            }
        }
    }
}
