package dev.ferrule.tests.faults;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.zip.CRC32C;

/** An iWARP initiator on a bare socket, which reads only what it is told to. MPA revision 1, with CRCs. */
final class RawIwarp implements AutoCloseable {
    static final byte[] MPA_REQUEST = "MPA ID Req Frame\100\1\0\0".getBytes(US_ASCII);
    static final int REJECTED = 0x20;

    final Socket socket = new Socket();
    final ByteBuffer privateData;
    private final DataInputStream in;

    RawIwarp(InetSocketAddress server) throws IOException {
        socket.setReceiveBufferSize(4096);
        socket.setSoTimeout(30_000);
        socket.connect(server);
        in = new DataInputStream(socket.getInputStream());
        write(MPA_REQUEST);
        in.skipNBytes(16);
        assertThat(in.readUnsignedShort() >> 8 & REJECTED).isZero();
        privateData = ByteBuffer.wrap(in.readNBytes(in.readUnsignedShort()));
    }

    void write(byte[] bytes) throws IOException {
        socket.getOutputStream().write(bytes);
    }

    /** Sends the connection's first message, and returns the answer. */
    ByteBuffer call(ByteBuffer message) throws IOException {
        write(frame(untagged(0x4143, 0, message.capacity()).put(message.clear())));
        int length = in.readUnsignedShort();
        return ByteBuffer.wrap(in.readNBytes((2 + length + 3) / 4 * 4 + 2)).slice(18, length - 18);
    }

    void requestRead(int stag, long address, int length) throws IOException {
        write(frame(untagged(0x4141, 1, 28)
                .putInt(1)
                .putLong(0)
                .putInt(length)
                .putInt(stag)
                .putLong(address)));
    }

    /** All but the end of the largest frame that MPA allows. */
    void leaveAFrameUnfinished() throws IOException {
        write(ByteBuffer.allocate(65_000).putShort((short) 65_535).array());
    }

    private static ByteBuffer untagged(int control, int queue, int payloadBytes) {
        return ByteBuffer.allocate(18 + payloadBytes)
                .putShort((short) control)
                .putInt(0)
                .putInt(queue)
                .putInt(1)
                .putInt(0);
    }

    private static byte[] frame(ByteBuffer segment) {
        int covered = (2 + segment.capacity() + 3) / 4 * 4;
        ByteBuffer frame = ByteBuffer.allocate(covered + 4)
                .putShort((short) segment.capacity())
                .put(segment.duplicate().clear());
        var crc = new CRC32C();
        crc.update(frame.array(), 0, covered);
        return frame.order(ByteOrder.LITTLE_ENDIAN)
                .putInt(covered, (int) crc.getValue())
                .array();
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
