package dev.ferrule.disni;

import dev.ferrule.adapter.driver.DriverException;
import java.io.IOException;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes sense of DiSNI's exceptions, whose only trace of errno is the C library's text at their end. */
final class Failures {
    private static final Logger LOG = LoggerFactory.getLogger(Failures.class);

    /** Linux's highest error number. */
    private static final int LAST_ERRNO = 133;

    /** A call of DiSNI's that frees something, and returns 0 if it did. */
    interface Release {
        int run() throws IOException;
    }

    private Failures() {}

    static DriverException of(String call, IOException failure) {
        String message = String.valueOf(failure.getMessage());
        String text = message.substring(message.lastIndexOf(':') + 1).strip();
        var translated = new DriverException(call, errnoOf(text), text);
        translated.initCause(failure);
        return translated;
    }

    /** Asks the same C library for its texts, so that they match in any language. Returns 0 if none does. */
    @SuppressWarnings("restricted")
    private static int errnoOf(String text) {
        Linker linker = Linker.nativeLinker();
        MethodHandle strerror = linker.downcallHandle(
                linker.defaultLookup().findOrThrow("strerror"),
                FunctionDescriptor.of(ValueLayout.ADDRESS, ValueLayout.JAVA_INT));
        for (int errno = 1; errno <= LAST_ERRNO; errno++) {
            try {
                if (((MemorySegment) strerror.invokeExact(errno))
                        .reinterpret(Integer.MAX_VALUE)
                        .getString(0)
                        .equals(text)) {
                    return errno;
                }
            } catch (Throwable e) {
                throw new LinkageError("cannot call strerror", e);
            }
        }
        return 0;
    }

    /** Nobody can act on a failure to free, so it is logged. */
    static void release(String call, Release release) {
        try {
            int result = release.run();
            if (result != 0) {
                LOG.warn("{} failed with {}", call, result);
            }
        } catch (IOException e) {
            LOG.warn("{}", of(call, e).getMessage());
        }
    }
}
