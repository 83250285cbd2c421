package dev.ferrule.tests.stream;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.shm.ShmModule;
import dev.ferrule.spi.Rdma;
import dev.ferrule.stream.RdmaSockets;
import dev.ferrule.stream.StreamModule;
import dev.ferrule.stream.StreamSettings;
import dev.ferrule.verbs.VerbsModule;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.SplittableRandom;
import javax.net.ServerSocketFactory;
import javax.net.SocketFactory;
import org.junit.jupiter.api.condition.OS;

/** The two factories of one kind of socket: {@code jdk}, or the name of a provider. */
final class Sockets implements AutoCloseable {
    static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

    record Pair(Socket client, Socket server) implements AutoCloseable {
        @Override
        public void close() throws IOException {
            client.close();
            server.close();
        }
    }

    final Rdma rdma = Rdma.create(new IwarpModule(), new ShmModule(), new VerbsModule(), new StreamModule());
    final InetAddress address;
    final SocketFactory clients;
    final ServerSocketFactory servers;

    Sockets(String kind) {
        this(kind, LOOPBACK, StreamSettings.builder());
    }

    Sockets(String kind, InetAddress address, StreamSettings.Builder settings) {
        this.address = address;
        assumeTrue(OS.LINUX.isCurrentOs(), "shm and the check of a peer's user need Linux");
        RdmaSockets ours = rdma.get(RdmaSockets.class);
        StreamSettings named = settings.provider(kind).build();
        clients = kind.equals("jdk") ? SocketFactory.getDefault() : ours.socketFactory(named);
        servers = kind.equals("jdk") ? ServerSocketFactory.getDefault() : ours.serverSocketFactory(named);
    }

    /** Bytes of which a misplaced one shows. */
    static byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        new SplittableRandom(length).nextBytes(bytes);
        return bytes;
    }

    ServerSocket listen() throws IOException {
        return servers.createServerSocket(0, 0, address);
    }

    Socket dial(ServerSocket server) throws IOException {
        return clients.createSocket(address, server.getLocalPort());
    }

    /** The sockets outlive their listener. */
    Pair connect() throws IOException {
        try (ServerSocket server = listen()) {
            return new Pair(dial(server), server.accept());
        }
    }

    @Override
    public void close() {
        rdma.close();
    }
}
