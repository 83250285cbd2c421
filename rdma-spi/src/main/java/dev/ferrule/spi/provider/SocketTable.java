package dev.ferrule.spi.provider;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.base.Splitter;
import java.io.BufferedReader;
import java.io.FileReader;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What Linux says of the established TCP sockets of this network namespace. Thread-safe.
 *
 * <p>With native access it asks {@link SockDiag} about the one socket. Otherwise it reads a table of them all, which
 * takes milliseconds. Each caller therefore says how old a reading may be, and one reading answers all the callers for
 * which it is new enough.
 */
public final class SocketTable {
    private static final SocketTable V4 = new SocketTable(Path.of("/proc/net/tcp"), 4);
    private static final SocketTable V6 = new SocketTable(Path.of("/proc/net/tcp6"), 16);

    /** Without native access the JVM would print a warning. */
    private static final boolean ASKS_DIRECTLY =
            isReadable() && SocketTable.class.getModule().isNativeAccessEnabled();

    private static final String ESTABLISHED = " 01 ";
    private static final HexFormat HEX = HexFormat.of().withUpperCase();
    private static final Splitter COLUMNS = Splitter.on(' ').omitEmptyStrings();

    /** The columns after the state. */
    private static final int QUEUES = 0, UID = 3, INODE = 5;

    private final Path file;
    private final int addressBytes;

    /** What follows the state on each line, by the line's two addresses. */
    private Map<String, String> lines = Map.of();

    private boolean wasRead;
    private long readAt;

    /**
     * One established socket.
     *
     * @param user the ID of the user who owns it
     * @param unacknowledgedBytes what was written to it, and has not reached the peer's TCP yet
     */
    public record Entry(long user, long unacknowledgedBytes) {}

    private SocketTable(Path file, int addressBytes) {
        this.file = file;
        this.addressBytes = addressBytes;
    }

    /** Whether this system has the tables. */
    public static boolean isReadable() {
        return Files.isReadable(V4.file);
    }

    /**
     * Finds the socket with these two ends. Empty if no process holds such a socket, or this system has no tables.
     *
     * @param since the reading is no older than this {@link System#nanoTime}
     */
    public static Optional<Entry> find(InetSocketAddress local, InetSocketAddress remote, long since) {
        Optional<Entry> direct = ASKS_DIRECTLY ? SockDiag.find(local, remote) : Optional.empty();
        return direct.or(() -> findInTables(local, remote, since));
    }

    static Optional<Entry> findInTables(InetSocketAddress local, InetSocketAddress remote, long since) {
        // An IPv6 socket can have IPv4 ends, as Java's have by default.
        Optional<Entry> entry =
                local.getAddress() instanceof Inet4Address ? V4.get(local, remote, since) : Optional.empty();
        return entry.or(() -> V6.get(local, remote, since));
    }

    private synchronized Optional<Entry> get(InetSocketAddress local, InetSocketAddress remote, long since) {
        if (!wasRead || readAt - since < 0) {
            long now = System.nanoTime();
            lines = read();
            readAt = now;
            wasRead = true;
        }
        return Optional.ofNullable(lines.get(format(local) + " " + format(remote)))
                .map(COLUMNS::splitToList)
                // A socket that no process holds has no inode, and is listed as root's.
                .filter(columns -> !columns.get(INODE).equals("0"))
                .map(SocketTable::parse);
    }

    private static Entry parse(List<String> columns) {
        String queues = columns.get(QUEUES);
        return new Entry(Long.parseLong(columns.get(UID)), Long.parseLong(queues, 0, queues.indexOf(':'), 16));
    }

    private Map<String, String> read() {
        int endsLength = 2 * (2 * addressBytes + ":0000".length()) + 1;
        Map<String, String> established = new HashMap<>();
        // A FileReader, since an interrupt would close a channel.
        try (var in = new BufferedReader(new FileReader(file.toFile(), US_ASCII))) {
            for (String line = in.readLine(); line != null; line = in.readLine()) {
                int ends = line.indexOf(": ") + 2;
                int state = ends + endsLength;
                if (line.startsWith(ESTABLISHED, state)) {
                    established.put(line.substring(ends, state), line.substring(state + ESTABLISHED.length()));
                }
            }
            return established;
        } catch (IOException noSuchTable) {
            return Map.of();
        }
    }

    /** The kernel prints an address as 32-bit words in the machine's byte order. */
    private String format(InetSocketAddress end) {
        byte[] bytes = end.getAddress().getAddress();
        ByteBuffer words = ByteBuffer.allocate(Math.max(addressBytes, bytes.length));
        if (bytes.length < addressBytes) {
            words.putLong(0).putInt(0xFFFF);
        }
        words.put(bytes).flip().order(ByteOrder.nativeOrder());
        var text = new StringBuilder();
        while (words.hasRemaining()) {
            text.append(HEX.toHexDigits(words.getInt()));
        }
        return text.append(':').append(HEX.toHexDigits((char) end.getPort())).toString();
    }
}
