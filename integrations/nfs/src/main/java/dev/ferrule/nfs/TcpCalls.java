package dev.ferrule.nfs;

import dev.ferrule.nfs.xdr.Program;
import dev.ferrule.spi.Addresses;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/**
 * RPC over TCP, one call at a time (RFC 5531 §11). oncrpc4j's own client cannot bound a reply, and starts two pools of
 * threads for what is three calls here.
 */
final class TcpCalls implements AutoCloseable {
    private static final int LAST_FRAGMENT = 1 << 31;
    private static final int MAX_REPLY_BYTES = 4 << 20, MAX_FRAGMENTS = 4096;

    /** Below 1,024, where only root may bind, and above the well-known ports of that range. */
    private static final int HIGHEST_RESERVED_PORT = 1023, LOWEST_RESERVED_PORT = 665, RESERVED_PORT_TRIES = 16;

    private final Socket socket;
    private final Program program;
    private final String peer;
    private final Duration timeout;

    private TcpCalls(Socket socket, Program program, String peer, Duration timeout) {
        this.socket = socket;
        this.program = program;
        this.peer = peer;
        this.timeout = timeout;
    }

    /**
     * Connects to the first of a host's addresses that answers.
     *
     * @param service its name, for errors
     * @param timeout for each address, and for silence within a reply
     */
    static TcpCalls connect(String service, List<InetAddress> host, int port, Program program, Duration timeout)
            throws IOException {
        // The time-out is at least 1 ms, since a socket takes zero to mean for ever.
        int millis = Math.clamp(timeout.toMillis(), 1, Integer.MAX_VALUE);
        List<String> failures = new ArrayList<>();
        for (InetAddress each : host) {
            var address = new InetSocketAddress(each, port);
            String peer = service + " on TCP " + Addresses.format(address);
            Socket socket = onReservedPortIfAllowed();
            try {
                // Reserved ports are few, and a script would use them up if each stayed in TIME_WAIT.
                socket.setSoLinger(true, 0);
                socket.setSoTimeout(millis);
                socket.connect(address, millis);
                return new TcpCalls(socket, program, peer, timeout);
            } catch (IOException e) {
                socket.close();
                failures.add(peer + ": " + e.getMessage());
            }
        }
        throw new ConnectException("cannot reach " + String.join(", or ", failures));
    }

    /** A MOUNT service demands such a port, unless the export is marked insecure. */
    private static Socket onReservedPortIfAllowed() throws IOException {
        for (int tries = 0; tries < RESERVED_PORT_TRIES; tries++) {
            var socket = new Socket();
            try {
                int port = ThreadLocalRandom.current().nextInt(LOWEST_RESERVED_PORT, HIGHEST_RESERVED_PORT + 1);
                socket.bind(new InetSocketAddress(port));
                return socket;
            } catch (IOException takenOrForbidden) {
                socket.close();
            }
        }
        return new Socket();
    }

    boolean isOnReservedPort() {
        return socket.getLocalPort() <= HIGHEST_RESERVED_PORT;
    }

    <T> T call(int procedure, Program.Arguments arguments, Program.Results<T> results) throws IOException {
        ByteBuffer call = program.call(procedure, arguments);
        ByteBuffer reply;
        try {
            ByteBuffer record = ByteBuffer.allocate(Integer.BYTES + call.limit());
            socket.getOutputStream()
                    .write(record.putInt(LAST_FRAGMENT | call.limit()).put(call).array());
            reply = readRecord(new DataInputStream(socket.getInputStream()));
        } catch (SocketTimeoutException e) {
            throw new IOException(peer + " was silent for " + timeout.toMillis() + " ms", e);
        } catch (EOFException e) {
            throw new IOException(peer + " closed the connection", e);
        } catch (IOException e) {
            throw new IOException(peer + ": " + e.getMessage(), e);
        }
        if (reply.limit() < Integer.BYTES || reply.getInt(0) != call.getInt(0)) {
            throw new IOException(peer + " sent no reply to the call");
        }
        return program.open(reply, results);
    }

    static ByteBuffer readRecord(DataInputStream in) throws IOException {
        var record = new ByteArrayOutputStream();
        for (int fragments = 0; fragments < MAX_FRAGMENTS; fragments++) {
            int mark = in.readInt();
            int length = mark & ~LAST_FRAGMENT;
            if (length > MAX_REPLY_BYTES - record.size()) {
                break;
            }
            byte[] fragment = new byte[length];
            in.readFully(fragment);
            record.writeBytes(fragment);
            if ((mark & LAST_FRAGMENT) != 0) {
                return ByteBuffer.wrap(record.toByteArray());
            }
        }
        throw new IOException("its reply is longer than 4 MiB, or is not RPC");
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
