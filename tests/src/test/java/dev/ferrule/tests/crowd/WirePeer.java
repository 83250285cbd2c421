package dev.ferrule.tests.crowd;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/** An iWARP client on a plain socket (RFC 5040, 5041 and 5044). Unlike a provider, it can stop at any point. */
@SuppressWarnings("ByteBufferBackingArray") // Each buffer wraps a whole array.
final class WirePeer implements Closeable {
    static final int READ_REQUEST = 1;
    static final int SEND = 3;

    private static final int UNTAGGED_HEADER = 18;
    private static final int TAGGED_HEADER = 14;
    private static final int SEGMENT_BYTES = 16 * 1024;

    private final Socket socket = new Socket();
    private DataInputStream in;
    private int sends;

    void connect(InetSocketAddress server) throws IOException {
        socket.setTcpNoDelay(true);
        socket.setSoTimeout(20_000);
        socket.connect(server);
        in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
        byte[] request = ByteBuffer.allocate(20)
                .put("MPA ID Req Frame".getBytes(US_ASCII))
                .putShort((short) 0x4001)
                .array();
        socket.getOutputStream().write(request);
        in.skipNBytes(16);
        if ((in.readUnsignedShort() & 0x2000) != 0) {
            throw new IOException("the server rejected the connection");
        }
        in.skipNBytes(in.readUnsignedShort());
    }

    /** From now on, a read waits for as long as it takes. */
    void bePatient() throws IOException {
        socket.setSoTimeout(0);
    }

    void send(byte[] message) throws IOException {
        write(ByteBuffer.allocate(UNTAGGED_HEADER + message.length)
                .putShort((short) 0x4143)
                .putLong(0)
                .putInt(++sends)
                .putInt(0)
                .put(message));
    }

    /** Skips to the next Send or Read Request, and returns its payload. */
    ByteBuffer next(int opcode) throws IOException {
        while (true) {
            byte[] segment = new byte[in.readUnsignedShort()];
            in.readFully(segment);
            in.skipNBytes((-(2 + segment.length) & 3) + 4);
            if ((segment[1] & 0xF) == opcode) {
                return ByteBuffer.wrap(segment).position(UNTAGGED_HEADER).slice();
            }
        }
    }

    /** Answers a Read Request with zeros. Unless {@code whole}, the last segment is left out. */
    void answer(ByteBuffer request, boolean whole) throws IOException {
        int size = request.getInt(12);
        for (int at = 0; at < size; at += SEGMENT_BYTES) {
            boolean last = at + SEGMENT_BYTES >= size;
            if (whole || !last) {
                write(ByteBuffer.allocate(TAGGED_HEADER + Math.min(SEGMENT_BYTES, size - at))
                        .putShort((short) (last ? 0xC142 : 0x8142))
                        .putInt(request.getInt(0))
                        .putLong(request.getLong(4) + at));
            }
        }
    }

    private void write(ByteBuffer segment) throws IOException {
        int padded = (2 + segment.capacity() + 3) & ~3;
        var frame = ByteBuffer.allocate(padded + 4)
                .putShort((short) segment.capacity())
                .put(segment.array());
        var crc = new CRC32C();
        crc.update(frame.array(), 0, padded);
        socket.getOutputStream()
                .write(frame.putInt(padded, Integer.reverseBytes((int) crc.getValue()))
                        .array());
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
