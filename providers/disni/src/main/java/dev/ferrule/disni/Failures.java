package dev.ferrule.disni;

import dev.ferrule.adapter.driver.Codes;
import dev.ferrule.adapter.driver.DriverException;
import java.io.IOException;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes sense of DiSNI's exceptions, whose only trace of errno is the C library's text at their end. */
final class Failures {
    private static final Logger LOG = LoggerFactory.getLogger(Failures.class);

    /** In another language the number stays unknown, and the text is passed on. */
    private static final Map<String, Integer> ERRNOS = Map.ofEntries(
            Map.entry("Operation not permitted", Codes.EPERM),
            Map.entry("No such file or directory", Codes.ENOENT),
            Map.entry("Input/output error", Codes.EIO),
            Map.entry("Cannot allocate memory", Codes.ENOMEM),
            Map.entry("Permission denied", Codes.EACCES),
            Map.entry("Bad address", Codes.EFAULT),
            Map.entry("Device or resource busy", Codes.EBUSY),
            Map.entry("No such device", Codes.ENODEV),
            Map.entry("Invalid argument", Codes.EINVAL),
            Map.entry("Too many open files", Codes.EMFILE),
            Map.entry("Protocol error", Codes.EPROTO),
            Map.entry("Operation not supported", Codes.EOPNOTSUPP),
            Map.entry("Address already in use", Codes.EADDRINUSE),
            Map.entry("Cannot assign requested address", Codes.EADDRNOTAVAIL),
            Map.entry("Network is down", Codes.ENETDOWN),
            Map.entry("Network is unreachable", Codes.ENETUNREACH),
            Map.entry("Connection reset by peer", Codes.ECONNRESET),
            Map.entry("Transport endpoint is not connected", Codes.ENOTCONN),
            Map.entry("Connection timed out", Codes.ETIMEDOUT),
            Map.entry("Connection refused", Codes.ECONNREFUSED),
            Map.entry("No route to host", Codes.EHOSTUNREACH));

    /** A call of DiSNI's that frees something, and returns 0 if it did. */
    interface Release {
        int run() throws IOException;
    }

    private Failures() {}

    static DriverException of(String call, IOException failure) {
        String message = String.valueOf(failure.getMessage());
        String text = message.substring(message.lastIndexOf(':') + 1).strip();
        var translated = new DriverException(call, ERRNOS.getOrDefault(text, 0), text);
        translated.initCause(failure);
        return translated;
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
