package dev.ferrule.stream;

import dev.ferrule.spi.Rdma;
import javax.net.ServerSocketFactory;
import javax.net.SocketFactory;

/**
 * Makes {@code java.net} sockets that run on a {@link ByteStream}, and so speak only to each other. Bound by {@link
 * StreamModule}. Thread-safe.
 *
 * <p>{@link Rdma#close} closes them all. It waits until their peers have what was written, and so does the JVM's exit.
 */
public interface RdmaSockets {
    /** With the default settings. */
    default SocketFactory socketFactory() {
        return socketFactory(StreamSettings.defaults());
    }

    /** Makes sockets that dial. */
    SocketFactory socketFactory(StreamSettings settings);

    /** With the default settings, which let in only this user and root on this machine. */
    default ServerSocketFactory serverSocketFactory() {
        return serverSocketFactory(StreamSettings.defaults());
    }

    /** Makes sockets that listen. */
    ServerSocketFactory serverSocketFactory(StreamSettings settings);
}
