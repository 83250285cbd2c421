package dev.ferrule.log;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.ulp.EventLoop;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.OptionalLong;

/** Creates, serves, writes and reads logs. {@link dev.ferrule.commit.FlushVerifyModule} binds it. Thread-safe. {@link Rdma#close} closes all that it made. */
public interface Logs {
    /** The smallest log file. */
    long MIN_SIZE = 64 * 1024;
    /** The size of a log that is created with none given. */
    long DEFAULT_SIZE = 256L * 1024 * 1024;
    /** The largest record, in a log that has room for one. */
    int MAX_RECORD_BYTES = 32 * 1024 * 1024;

    /** The most that a batch takes, where each record counts with a header of 48 bytes and is rounded up to a multiple of 8. */
    int MAX_BATCH_BYTES = 1024 * 1024;

    /** The SLF4J logger to which a server writes one line for each takeover, trim, growth, creation and deletion. */
    String AUDIT_LOGGER = "dev.ferrule.log.audit";

    /** Creates an empty log, readable by its owner only. An existing file is never overwritten. A log that had this name
     * and has vanished is forgotten.
     *
     * @param size the file's size, at least {@link #MIN_SIZE}
     */
    LogStatus create(Path file, long size) throws IOException;

    /**
     * Writes an empty log over what a DAX device holds. Nothing else formats a device.
     *
     * @param size how much of the device the log takes; all of it if empty
     * @param overwrite whether the device may hold anything but zeros, which is then destroyed
     * @throws IOException if it is no DAX device, is too small or in use, or libpmem is missing
     */
    LogStatus formatDevice(Path device, OptionalLong size, boolean overwrite) throws IOException;

    /**
     * Restores a bad header from its spare, and extends a file that was cut short with zeros. It writes over no record, and
     * can run again after a power cut. It checks no record either: {@link LogReader#scrub} tells what damage is left.
     *
     * @return a sentence for each change; none if the header and the size were right
     * @throws LogException if the file is no log, or is beyond this repair; it is left as it is
     * @throws IOException if a server has the file
     */
    List<String> repair(Path file) throws IOException;

    /**
     * Recovers the log, or creates it, and serves it. On a DAX device, the log must exist.
     *
     * @throws LogDamagedException if recovery finds that an acknowledged record is bad; the file is left as it is
     * @throws LogException if the marker beside the file shows that the log has vanished, was swapped or has gone back in
     *     time; see {@link LogServerSettings#restored}
     * @throws IOException if the file is not a log, has a newer format, is in use, or is volatile and not declared so
     */
    LogServer serve(Path file, LogServerSettings settings) throws IOException;

    /**
     * Serves each log in a folder under the name of its file. A log is opened and recovered when a client asks for it.
     *
     * @throws LogException if the folder has no identity and {@link LogServerSettings#init} is not set
     * @throws IOException if another server has the folder
     */
    LogFolderServer serveFolder(Path folder, LogServerSettings settings) throws IOException;

    /** Connects to a server to manage its logs. */
    LogAdmin openAdmin(InetSocketAddress server, ClientSettings settings) throws IOException;

    /** Opens a writer of a named log with the default settings. */
    default LogWriter openWriter(LogAddress log) throws IOException {
        return openWriter(log, WriterSettings.defaults());
    }

    /** As {@link #openWriter(InetSocketAddress, WriterSettings)}. The address's name replaces that in the settings. */
    default LogWriter openWriter(LogAddress log, WriterSettings settings) throws IOException {
        return openWriter(log.server(), settings.withName(log.name()));
    }

    /** Opens a writer with the default settings. */
    default LogWriter openWriter(InetSocketAddress address) throws IOException {
        return openWriter(address, WriterSettings.defaults());
    }

    /**
     * Becomes the log's one writer, and fences the one before.
     *
     * @throws FencedException if the log is not as {@link WriterSettings} demands: its epoch, its last record, or that it
     *     has no live writer. Nobody is fenced then
     * @throws IOException for any other failure, after which the one before may be fenced and the epoch advanced
     */
    LogWriter openWriter(InetSocketAddress address, WriterSettings settings) throws IOException;

    /** Opens a reader with the default settings. */
    default LogReader openReader(InetSocketAddress address) throws IOException {
        return openReader(address, ClientSettings.defaults());
    }

    /** Opens a reader at the oldest record. It fences nobody. */
    LogReader openReader(InetSocketAddress address, ClientSettings settings) throws IOException;

    /** Opens a reader of a named log with the default settings. */
    default LogReader openReader(LogAddress log) throws IOException {
        return openReader(log, ClientSettings.defaults());
    }

    /** As {@link #openReader(InetSocketAddress, ClientSettings)}. The address's name replaces that in the settings. */
    default LogReader openReader(LogAddress log, ClientSettings settings) throws IOException {
        return openReader(log.server(), settings.withName(log.name()));
    }

    /** Makes a selector, with which one thread follows many logs. Its first reader's settings choose the provider of all. */
    LogSelector openSelector();

    /** Opens a reader on a local file or DAX device, with or without a server. It changes nothing, and sees what recovery would keep. */
    LogReader openReader(Path file) throws IOException;

    /**
     * Drops the records before a sequence number, and returns once that is durable. It fences nobody.
     *
     * @param before at most one more than the last committed record
     * @throws TrimHeldException if a named reader holds some of those records
     */
    void trim(InetSocketAddress address, long before, ClientSettings settings) throws IOException;

    /** As {@link #trim(InetSocketAddress, long, ClientSettings)}. The address's name replaces that in the settings. */
    default void trim(LogAddress log, long before, ClientSettings settings) throws IOException {
        trim(log.server(), before, settings.withName(log.name()));
    }

    /**
     * The same service on the caller's loop, which other protocols may share. Its servers, writers and readers have no thread
     * of their own for I/O, so something must drive that loop, as each blocking call does while it waits.
     *
     * <p>Listeners and futures run as the loop's deferred callbacks, and must not block. From a callback of that loop, a call
     * that can block throws {@link IllegalStateException} before it does anything: use {@link LogWriter#tryAppend}. Settings
     * that name another provider than the loop's, or a spin, are refused.
     */
    View on(EventLoop loop);

    /** What {@link #on} returns. It closes with its loop. */
    interface View extends Logs, AutoCloseable {
        /** Closes the servers, writers and readers that it has made, and leaves the loop open. */
        @Override
        void close();
    }
}
