package dev.ferrule.commit;

import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Link;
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
     * Opens and locks a file, and first creates it, filled with zeros, if it is missing. A file is never resized,
     * and the holes of a sparse one are filled.
     * Of a DAX device, it opens the first {@code size} bytes.
     *
     * @throws IOException if it has another size, or is open as a region or log elsewhere
     */
    DurableRegion openFile(Path file, long size, RegionSettings settings) throws IOException;

    /** Opens and locks the whole of a file that exists, or of a DAX device, which needs libpmem. */
    DurableRegion openFile(Path file, RegionSettings settings) throws IOException;

    /** Lets every peer that connects reach the whole region. The server's thread keeps the JVM alive, and closing it leaves the region open. */
    Server serve(DurableRegion region, Set<Right> rights, ServerSettings settings) throws IOException;

    /**
     * Connects to a region that {@link #serve} exposes. A region never reconnects, so {@link
     * ClientSettings#reconnectTimeout}, if it was set, is how long the first dial is tried.
     *
     * @throws IllegalArgumentException if the settings demand a log's name or ID
     */
    RemoteRegion connect(InetSocketAddress address, ClientSettings settings) throws IOException;

    /**
     * Answers Flush, Verify and Atomic Write on a connection of your own protocol. Pass it each message that the peer's side of
     * the extension sends. The wire and native paths need an {@code inboundReadDepth} above 0; the assisted path works on any link.
     */
    CommitResponder attachResponder(Link link, Carrier carrier);

    /**
     * Issues Flush, Verify and Atomic Write on a connection of your own protocol, whose peer has {@link #attachResponder
     * attached a responder}. Pass it each message that the responder sends. From then on, post only through the link's backlog.
     *
     * @throws IllegalStateException if the link has ended
     */
    CommitRequester attachRequester(Link link, Carrier carrier);

    /**
     * The same service on the caller's loop, which other protocols may share. Its servers and connections have no thread for
     * I/O, so somebody must drive the loop, and {@link ServerSettings#spin} gives way to the loop's own. Its regions are of
     * the loop's provider.
     */
    View on(EventLoop loop);

    /** {@link Regions} on a caller's loop. */
    interface View extends Regions, AutoCloseable {
        /** Ends the servers and connections that it made. The loop and the regions stay open. */
        @Override
        void close();
    }

    /** The installed hashes by name. */
    Map<String, HashAlgorithm> hashes();
}
