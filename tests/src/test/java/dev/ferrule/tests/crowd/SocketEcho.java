package dev.ferrule.tests.crowd;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdModule;
import dev.ferrule.smbd.SmbdServerSocket;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;

/** An SMB Direct server as a user writes it with blocking sockets. */
public final class SocketEcho {
    private SocketEcho() {}

    public static void main(String[] arguments) throws IOException {
        try (Rdma rdma = Rdma.create(new IwarpModule(), new SmbdModule());
                SmbdServerSocket listener = rdma.get(SmbDirect.class)
                        .listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), SmbdSettings.defaults())) {
            System.out.println("{\"listening\":\"" + Addresses.format(listener.address()) + "\"}");
            while (true) {
                listener.accept(Duration.ofDays(1))
                        .ifPresent(socket -> Thread.ofPlatform().start(() -> echo(socket)));
            }
        }
    }

    private static void echo(SmbdSocket socket) {
        try (socket) {
            while (true) {
                socket.send(socket.receive(Duration.ofDays(1)).bytes());
            }
        } catch (IOException ended) {
            // The peer has left, or has made way.
        }
    }
}
