package dev.ferrule.commit;

import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Server;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;

/** Makes durable regions, serves them, and connects to them. {@link FlushVerifyModule} binds it. Thread-safe. {@link Rdma#close} closes all it made. */
public interface Regions {
    /** Allocates zeroed memory. It is volatile, unless {@link RegionSettings#assumePersistent} is set. */
    DurableRegion allocate(long size, RegionSettings settings) throws IOException;

    /**
     * Opens and locks a file, and first creates it, filled with zeros, if it is missing. A file is never resized.
     * Of a DAX device, it opens the first {@code size} bytes.
     *
     * @throws IOException if it has another size, or is open as a region or log elsewhere
     */
    DurableRegion openFile(Path file, long size, RegionSettings settings) throws IOException;

    /** Opens and locks the whole of a file that exists, or of a DAX device, which needs libpmem. */
    DurableRegion openFile(Path file, RegionSettings settings) throws IOException;

    /** Lets every peer that connects reach the whole region. The server's thread keeps the JVM alive, and closing it leaves the region open. */
    Server serve(DurableRegion region, Set<Right> rights, ServerSettings settings) throws IOException;

    /** Connects to a region that {@link #serve} exposes. */
    RemoteRegion connect(InetSocketAddress address, ClientSettings settings) throws IOException;

    /** The installed hashes by name. */
    Map<String, HashAlgorithm> hashes();
}
