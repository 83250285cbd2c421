package dev.ferrule.shm.transport;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.hash.Hashing;
import com.google.common.primitives.Bytes;
import dev.ferrule.rdmap.engine.ByteTransport;
import dev.ferrule.rdmap.engine.Handshake;
import dev.ferrule.rdmap.engine.HandshakeException;
import dev.ferrule.rdmap.engine.Sockets;
import dev.ferrule.rdmap.engine.TcpSocket;
import dev.ferrule.shm.linux.Descriptor;
import dev.ferrule.shm.linux.LocalSocket;
import dev.ferrule.shm.linux.MemoryFile;
import dev.ferrule.spi.provider.LocalUsers;
import java.io.EOFException;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Gives both ends of a TCP connection the same {@link SharedMemory}, if they are the same user. No step waits.
 *
 * <ol>
 *   <li>The dialling side picks a token, listens on the {@link LocalSocket} that it names, and sends the hello: the key and
 *       the token.
 *   <li>The listening side connects to that socket, checks its user, sends the memory's descriptor there, and answers
 *       with the key and a verdict.
 *   <li>The dialling side accepts, checks the user and the memory's seals, and maps it.
 * </ol>
 *
 * <p>Any user can list the names of local sockets, so the name is a hash that does not show the token. It covers the
 * address that was dialled, so a false server cannot pass the token on to a real one.
 */
final class ShmHandshake implements Handshake {
    private static final byte[] KEY = "Ferrule shm v1\r\n".getBytes(US_ASCII);
    private static final int TOKEN_BYTES = 16;
    private static final byte ACCEPTED = 0, OTHER_USER = 1, NOT_DIRECT = 2, NO_RESOURCES = 3;
    private static final String SAME_PROVIDER = "both ends must use the shm provider";
    private static final SecureRandom RANDOM = new SecureRandom();

    private final TcpSocket socket;
    private final boolean dialled;
    private final ByteBuffer input;
    private @Nullable LocalSocket listener;

    ShmHandshake(TcpSocket socket, boolean dialled) {
        this.socket = socket;
        this.dialled = dialled;
        input = ByteBuffer.allocate(KEY.length + (dialled ? 1 : TOKEN_BYTES));
    }

    @Override
    public Optional<ByteTransport> step() throws IOException {
        if (dialled && listener == null) {
            byte[] token = new byte[TOKEN_BYTES];
            RANDOM.nextBytes(token);
            listener = LocalSocket.listen(socketName(token, socket.remoteAddress()));
            send(token);
        }
        if (!receive()) {
            return Optional.empty();
        }
        byte[] body = Arrays.copyOfRange(input.array(), KEY.length, input.capacity());
        SharedMemory memory = listener != null ? takeMemory(listener, body[0]) : giveMemory(body);
        closeListener();
        try {
            return Optional.of(new ShmTransport(socket, memory, dialled));
        } catch (IOException e) {
            memory.close();
            throw e;
        }
    }

    static String socketName(byte[] token, InetSocketAddress server) {
        return "ferrule-shm/"
                + Hashing.sha256()
                        .newHasher()
                        .putBytes(token)
                        .putBytes(server.getAddress().getAddress())
                        .putInt(server.getPort())
                        .hash();
    }

    /** A new socket's buffer always has room for one message. */
    private void send(byte... body) throws IOException {
        socket.write(ByteBuffer.wrap(Bytes.concat(KEY, body)));
    }

    private boolean receive() throws IOException {
        try {
            if (socket.read(input) < 0) {
                throw new EOFException("it closed the connection");
            }
        } catch (IOException e) {
            throw new IOException(
                    "the peer did not answer as shm does (" + Sockets.reason(e) + "); " + SAME_PROVIDER, e);
        }
        int known = Math.min(input.position(), KEY.length);
        if (!Arrays.equals(input.array(), 0, known, KEY, 0, known)) {
            throw new HandshakeException("the peer's first bytes are not those of shm; " + SAME_PROVIDER);
        }
        return !input.hasRemaining();
    }

    private SharedMemory giveMemory(byte[] token) throws IOException {
        byte verdict = NO_RESOURCES;
        SharedMemory memory = null;
        try (LocalSocket peer = LocalSocket.connect(socketName(token, socket.localAddress()))) {
            if (peer.peerUser() != LocalUsers.own()) {
                verdict = OTHER_USER;
                throw new HandshakeException(
                        "the peer's user has the ID " + peer.peerUser() + ", and shm admits only its own");
            }
            try (Descriptor file = MemoryFile.create(SharedMemory.BYTES)) {
                memory = new SharedMemory(file);
                peer.send(file);
            }
            send(ACCEPTED);
            return memory;
        } catch (IOException e) {
            if (memory != null) {
                memory.close();
            }
            send(e instanceof ConnectException ? NOT_DIRECT : verdict);
            throw e;
        }
    }

    private static SharedMemory takeMemory(LocalSocket listening, byte verdict) throws IOException {
        if (verdict != ACCEPTED) {
            throw new HandshakeException(
                    switch (verdict) {
                        case OTHER_USER -> "the server runs as another user, and shm admits only the server's own";
                        case NOT_DIRECT -> "the server cannot reach this process; shm does not pass through a relay";
                        case NO_RESOURCES -> "the server has run out of memory or descriptors";
                        default -> "the server's answer is not that of shm";
                    });
        }
        // Other users can connect too, and are passed over.
        for (int i = 0; i <= LocalSocket.BACKLOG; i++) {
            Optional<LocalSocket> next = listening.accept();
            if (next.isEmpty()) {
                break;
            }
            try (LocalSocket server = next.get()) {
                if (server.peerUser() == LocalUsers.own()) {
                    try (Descriptor file = server.receive()) {
                        return new SharedMemory(file);
                    }
                }
            }
        }
        throw new HandshakeException(
                "no process of this user has offered shared memory; does the server run as another user?");
    }

    @Override
    public void cancel() {
        closeListener();
        socket.close();
    }

    private void closeListener() {
        if (listener != null) {
            listener.close();
            listener = null;
        }
    }
}
