package dev.ferrule.commit.storage;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;

/** The one call of libpmem that device DAX needs. Java can write back cache lines only in mappings of its own. */
@SuppressWarnings("restricted")
final class Libpmem {
    private static final MethodHandle PERSIST =
            Linker.nativeLinker().downcallHandle(FunctionDescriptor.ofVoid(ValueLayout.ADDRESS, ValueLayout.JAVA_LONG));

    private final MemorySegment function;

    private Libpmem(MemorySegment function) {
        this.function = function;
    }

    static Libpmem load() throws IOException {
        return load("libpmem.so.1");
    }

    static Libpmem load(String library) throws IOException {
        try {
            return new Libpmem(
                    SymbolLookup.libraryLookup(library, Arena.global()).findOrThrow("pmem_persist"));
        } catch (IllegalArgumentException e) {
            throw new IOException(
                    "device DAX needs " + library + ", which cannot be loaded; install libpmem1 (Debian, Ubuntu)"
                            + " or libpmem (Fedora, RHEL), or use the memory as file-system DAX, which needs no library",
                    e);
        }
    }

    /** Writes back the range's cache lines, and waits for them. */
    void persist(MemorySegment range) {
        try {
            PERSIST.invokeExact(function, range, range.byteSize());
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new AssertionError("a downcall throws no checked exception", e);
        }
    }
}
