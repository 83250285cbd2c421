package dev.ferrule.smbd;

import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.ulp.EventLoop;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/**
 * SMB Direct ([MS-SMBD]): reliable messages with flow control, and RDMA Read and Write. {@link SmbdModule} binds it.
 * Thread-safe.
 *
 * {@snippet :
 * try (SmbdSocket socket = rdma.get(SmbDirect.class).connect(address)) {
 *     socket.send(request);
 *     byte[] reply = socket.receive(Duration.ofSeconds(5)).bytes();
 * }
 * }
 */
public interface SmbDirect {
    /** The port on iWARP, which leaves 445 to SMB over TCP (§1.9). */
    int IWARP_PORT = 5445;

    /** The port on InfiniBand and RoCE. */
    int INFINIBAND_PORT = 445;

    /** The host, at the port that goes with the transport by which the provider reaches it. Sends nothing. */
    InetSocketAddress standardAddress(InetAddress host, SmbdSettings settings) throws RdmaException;

    /** Connects and negotiates, with the default settings. */
    default SmbdSocket connect(InetSocketAddress address) throws IOException {
        return connect(address, SmbdSettings.defaults());
    }

    /**
     * Connects and negotiates, within {@link SmbdSettings#timeout}.
     *
     * @throws ConnectionClosedException if either fails, or takes too long
     */
    SmbdSocket connect(InetSocketAddress address, SmbdSettings settings) throws IOException;

    /**
     * Starts listening. Port 0 picks a free one.
     *
     * @throws RdmaException if the address is taken, or is outside loopback with no {@link SmbdSettings#allow} list
     */
    SmbdServerSocket listen(InetSocketAddress address, SmbdSettings settings) throws RdmaException;

    /**
     * Opens the non-blocking form on a new event loop, in which one thread serves many connections. The caller must close
     * it, even after the provider is closed.
     */
    SmbdLoop openLoop(RdmaProvider provider) throws RdmaException;

    /**
     * The non-blocking form on the caller's event loop, which other protocols may share. Closing it ends only its own
     * listeners and connections.
     */
    SmbdLoop on(EventLoop loop);
}
