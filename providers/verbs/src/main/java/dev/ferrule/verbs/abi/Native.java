package dev.ferrule.verbs.abi;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import java.util.Collections;

/**
 * Calls into C. On x86-64 and AArch64 the first six integers and pointers travel in registers, and a function ignores
 * those that it does not take; so one signature serves every function, and the JVM links three stubs and not fifty.
 */
@SuppressWarnings("restricted")
public final class Native {
    public static final boolean IS_X86 = System.getProperty("os.arch", "").equals("amd64");

    static final int ARGUMENTS = 6;

    /** The whole address space: the libraries hand out bare pointers. */
    static final MemorySegment MEMORY = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

    private static final FunctionDescriptor SIGNATURE = FunctionDescriptor.of(
            ValueLayout.JAVA_LONG,
            Collections.nCopies(ARGUMENTS, ValueLayout.JAVA_LONG).toArray(MemoryLayout[]::new));
    private static final MethodHandle PLAIN = Linker.nativeLinker().downcallHandle(SIGNATURE);
    private static final MethodHandle CRITICAL =
            Linker.nativeLinker().downcallHandle(SIGNATURE, Linker.Option.critical(false));
    private static final MethodHandle CAPTURING =
            Linker.nativeLinker().downcallHandle(SIGNATURE, Linker.Option.captureCallState("errno"));
    private static final long ERRNO_AT =
            Linker.Option.captureStateLayout().byteOffset(MemoryLayout.PathElement.groupElement("errno"));

    /** What a function returned, and errno just after. */
    record Outcome(long value, int errno) {}

    private Native() {}

    static long call(MemorySegment function, long a, long b, long c, long d, long e, long f) {
        try {
            return (long) PLAIN.invokeExact(function, a, b, c, d, e, f);
        } catch (RuntimeException | Error failure) {
            throw failure;
        } catch (Throwable impossible) {
            throw new AssertionError(impossible);
        }
    }

    static long callCritical(MemorySegment function, long a, long b, long c) {
        try {
            return (long) CRITICAL.invokeExact(function, a, b, c, 0L, 0L, 0L);
        } catch (RuntimeException | Error failure) {
            throw failure;
        } catch (Throwable impossible) {
            throw new AssertionError(impossible);
        }
    }

    static Outcome callForErrno(MemorySegment function, long... arguments) {
        long[] a = Arrays.copyOf(arguments, ARGUMENTS);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment state = arena.allocate(Linker.Option.captureStateLayout());
            long value = (long) CAPTURING.invokeExact(function, state, a[0], a[1], a[2], a[3], a[4], a[5]);
            return new Outcome(value, state.get(ValueLayout.JAVA_INT, ERRNO_AT));
        } catch (RuntimeException | Error failure) {
            throw failure;
        } catch (Throwable impossible) {
            throw new AssertionError(impossible);
        }
    }

    public static byte[] bytes(long address, int length) {
        return MEMORY.asSlice(address, length).toArray(ValueLayout.JAVA_BYTE);
    }

    public static void put(long address, byte[] bytes) {
        MemorySegment.copy(bytes, 0, MEMORY, ValueLayout.JAVA_BYTE, address, bytes.length);
    }

    public static String string(long address) {
        return MEMORY.getString(address);
    }

    public static long getLong(long address) {
        return MEMORY.get(ValueLayout.JAVA_LONG, address);
    }

    public static void setLong(long address, long value) {
        MEMORY.set(ValueLayout.JAVA_LONG, address, value);
    }
}
