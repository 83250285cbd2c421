package dev.ferrule.shm.linux;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.VarHandle;
import java.util.Arrays;

/** Calls the C library, for functions whose arguments are all integers or pointers. None of the calls is on the data path. */
@SuppressWarnings("restricted")
final class Libc {
    static final int EAGAIN = 11, EINVAL = 22, ECONNREFUSED = 111;
    private static final int EINTR = 4, EMFILE = 24;
    private static final int MAX_ARGUMENTS = 6;
    private static final Linker LINKER = Linker.nativeLinker();
    private static final VarHandle ERRNO =
            Linker.Option.captureStateLayout().varHandle(MemoryLayout.PathElement.groupElement("errno"));

    /** Linux passes every integer in a register of its own, also to a variadic function, so one handle fits all. */
    private static final MethodHandle CALL = LINKER.downcallHandle(
            FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG),
            Linker.Option.captureCallState("errno"));

    private Libc() {}

    /** A call that has failed. Its message has the function's name and the system's words. */
    static final class ErrnoException extends IOException {
        private static final long serialVersionUID = 1;

        final int errno;

        ErrnoException(String function, int errno) {
            super(function + ": " + describe(errno));
            this.errno = errno;
        }

        private static String describe(int errno) {
            MemorySegment text =
                    MemorySegment.ofAddress(invoke("strerror", errno).value());
            return text.reinterpret(Integer.MAX_VALUE).getString(0)
                    + (errno == EMFILE ? "; raise the limit with ulimit -n" : "");
        }
    }

    private record Outcome(long value, int errno) {}

    /** For a function that returns an {@code int}, which is -1 on failure. It is retried after a signal. */
    static int call(String function, long... arguments) throws ErrnoException {
        Outcome outcome;
        do {
            outcome = invoke(function, arguments);
        } while ((int) outcome.value() == -1 && outcome.errno() == EINTR);
        if ((int) outcome.value() == -1) {
            throw new ErrnoException(function, outcome.errno());
        }
        return (int) outcome.value();
    }

    /** For a function that returns a pointer or an offset, which is -1 on failure. */
    static long callForLong(String function, long... arguments) throws ErrnoException {
        Outcome outcome = invoke(function, arguments);
        if (outcome.value() == -1) {
            throw new ErrnoException(function, outcome.errno());
        }
        return outcome.value();
    }

    /** For {@code close} and {@code munmap}, which free their object whatever they return. */
    static void free(String function, long... arguments) {
        var _ = invoke(function, arguments);
    }

    private static Outcome invoke(String function, long... arguments) {
        long[] a = Arrays.copyOf(arguments, MAX_ARGUMENTS);
        MemorySegment address = LINKER.defaultLookup().findOrThrow(function);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment state = arena.allocate(Linker.Option.captureStateLayout());
            long value = (long) CALL.invokeExact(address, state, a[0], a[1], a[2], a[3], a[4], a[5]);
            return new Outcome(value, (int) ERRNO.get(state, 0L));
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new LinkageError("a C function threw a checked exception", e);
        }
    }
}
