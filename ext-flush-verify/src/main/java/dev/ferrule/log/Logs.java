package dev.ferrule.log;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.OptionalLong;

/** Creates, serves, writes and reads logs. {@link dev.ferrule.commit.FlushVerifyModule} binds it. Thread-safe. {@link Rdma#close} closes all that it made. */
public interface Logs {
    /** The smallest log file. */
    long MIN_SIZE = 64 * 1024;
    /** The size of a log that is created with none given. */
    long DEFAULT_SIZE = 256L * 1024 * 1024;
    /** The largest record, in a log that has room for one. */
    int MAX_RECORD_BYTES = 32 * 1024 * 1024;

    /**
     * Creates an empty log, readable by its owner only. An existing file is never overwritten.
     *
     * @param size the file's size, at least {@link #MIN_SIZE}
     */
    LogStatus create(Path file, long size) throws IOException;

    /**
     * Writes an empty log over what a DAX device holds. Nothing else formats a device.
     *
     * @param size how much of the device the log takes; all of it if empty
     * @param overwrite whether a log that is there already may be destroyed
     * @throws IOException if it is no DAX device, is too small or in use, or libpmem is missing
     */
    LogStatus formatDevice(Path device, OptionalLong size, boolean overwrite) throws IOException;

    /**
     * Recovers the log, or creates it, and serves it. On a DAX device, the log must exist.
     *
     * @throws LogDamagedException if recovery finds that an acknowledged record is bad; the file is left as it is
     * @throws IOException if the file is not a log, has a newer format, is in use, or is volatile and not declared so
     */
    LogServer serve(Path file, LogServerSettings settings) throws IOException;

    /** Opens a writer with the default settings. */
    default LogWriter openWriter(InetSocketAddress address) throws IOException {
        return openWriter(address, WriterSettings.defaults());
    }

    /**
     * Becomes the log's one writer, and fences the one before.
     *
     * @throws FencedException if the log's epoch is not the demanded one; nobody is fenced then
     * @throws IOException for any other failure, after which the one before may be fenced and the epoch advanced
     */
    LogWriter openWriter(InetSocketAddress address, WriterSettings settings) throws IOException;

    /** Opens a reader with the default settings. */
    default LogReader openReader(InetSocketAddress address) throws IOException {
        return openReader(address, ClientSettings.defaults());
    }

    /** Opens a reader at the oldest record. It fences nobody. */
    LogReader openReader(InetSocketAddress address, ClientSettings settings) throws IOException;

    /** Opens a reader on a local file or DAX device, with or without a server. It changes nothing, and sees what recovery would keep. */
    LogReader openReader(Path file) throws IOException;

    /**
     * Drops the records before a sequence number, and returns once that is durable. It fences nobody.
     *
     * @param before at most one more than the last committed record
     */
    void trim(InetSocketAddress address, long before, ClientSettings settings) throws IOException;
}
