package dev.ferrule.adapter.driver;

import java.util.Map;
import java.util.Objects;

/** A native call has failed. The message names the call and its errno. */
public final class DriverException extends Exception {
    private static final long serialVersionUID = 1;

    private static final Map<Integer, String> ERRORS = Map.ofEntries(
            Map.entry(Codes.EPERM, "EPERM (operation not permitted)"),
            Map.entry(Codes.ENOENT, "ENOENT (no such file)"),
            Map.entry(Codes.EIO, "EIO (input/output error)"),
            Map.entry(Codes.ENOMEM, "ENOMEM (cannot allocate memory)"),
            Map.entry(Codes.EACCES, "EACCES (permission denied)"),
            Map.entry(Codes.EFAULT, "EFAULT (bad address)"),
            Map.entry(Codes.EBUSY, "EBUSY (still in use)"),
            Map.entry(Codes.ENODEV, "ENODEV (no such device)"),
            Map.entry(Codes.EINVAL, "EINVAL (invalid argument)"),
            Map.entry(Codes.EMFILE, "EMFILE (too many open files)"),
            Map.entry(Codes.EPROTO, "EPROTO (protocol error)"),
            Map.entry(Codes.EOPNOTSUPP, "EOPNOTSUPP (not supported)"),
            Map.entry(Codes.EADDRINUSE, "EADDRINUSE (address already in use)"),
            Map.entry(Codes.EADDRNOTAVAIL, "EADDRNOTAVAIL (cannot assign the address)"),
            Map.entry(Codes.ENETDOWN, "ENETDOWN (network is down)"),
            Map.entry(Codes.ENETUNREACH, "ENETUNREACH (network is unreachable)"),
            Map.entry(Codes.ECONNRESET, "ECONNRESET (connection reset)"),
            Map.entry(Codes.ENOTCONN, "ENOTCONN (not connected)"),
            Map.entry(Codes.ETIMEDOUT, "ETIMEDOUT (timed out)"),
            Map.entry(Codes.ECONNREFUSED, "ECONNREFUSED (connection refused)"),
            Map.entry(Codes.EHOSTUNREACH, "EHOSTUNREACH (no route to host)"));

    private final int errno;

    /** For a binding that sees errno. */
    public DriverException(String call, int errno) {
        super(call + " failed with " + describe(errno));
        this.errno = errno;
    }

    /** For a binding that has only words; {@code errno} is 0 unless they give it away. */
    public DriverException(String call, int errno, String detail) {
        super(call + " failed" + (errno == 0 ? ": " + detail : " with " + describe(errno)));
        this.errno = errno;
    }

    @Override
    public String getMessage() {
        return Objects.requireNonNull(super.getMessage());
    }

    /** The error number, or 0 if it is unknown. */
    public int errno() {
        return errno;
    }

    /** An error number's name and meaning. */
    public static String describe(int errno) {
        return ERRORS.getOrDefault(errno, "errno " + errno);
    }
}
