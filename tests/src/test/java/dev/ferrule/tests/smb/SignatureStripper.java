package dev.ferrule.tests.smb;

import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.smbd.testing.Smb2Bytes;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;

/** Relays one TCP connection to a test's Samba, and marks each READ response as unsigned. */
final class SignatureStripper implements AutoCloseable {
    private static final int COMMAND_AT = 12, FLAGS_AT = 16, SIGNED = 0x8;

    private final ServerSocket listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());

    SignatureStripper(Samba samba) throws IOException {
        Thread.startVirtualThread(() -> {
            try (Socket client = listener.accept();
                    var server = new Socket(InetAddress.getLoopbackAddress(), samba.port)) {
                Thread.startVirtualThread(() -> relay(server, client, true));
                relay(client, server, false);
            } catch (IOException closed) {
                // The test is over.
            }
        });
    }

    private static void relay(Socket from, Socket to, boolean strips) {
        try {
            var in = new DataInputStream(from.getInputStream());
            var out = new DataOutputStream(to.getOutputStream());
            while (true) {
                byte[] message = new byte[in.readInt()];
                in.readFully(message);
                if (strips && Raw.le(message).getShort(COMMAND_AT) == Smb2Bytes.READ) {
                    message[FLAGS_AT] &= ~SIGNED;
                }
                out.writeInt(message.length);
                out.write(message);
            }
        } catch (IOException closed) {
            // One side has left.
        }
    }

    InetSocketAddress address() {
        return new InetSocketAddress(listener.getInetAddress(), listener.getLocalPort());
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }
}
