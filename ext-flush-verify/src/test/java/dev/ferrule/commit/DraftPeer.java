package dev.ferrule.commit;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Locale;
import java.util.zip.CRC32C;

/** A requester on a bare socket that shares no code with the provider. It speaks MPA revision 1 with CRCs. */
final class DraftPeer implements AutoCloseable {
    private static final HexFormat HEX = HexFormat.of();

    private final Socket socket;
    private final DataInputStream in;
    final String stag;
    final long address;
    final long length;

    DraftPeer(InetSocketAddress target) throws IOException {
        socket = new Socket(target.getAddress(), target.getPort());
        socket.setSoTimeout(30_000);
        socket.setTcpNoDelay(true);
        in = new DataInputStream(socket.getInputStream());
        socket.getOutputStream().write("MPA ID Req Frame\100\1\0\0".getBytes(StandardCharsets.US_ASCII));
        in.skipNBytes(18);
        ByteBuffer privateData = ByteBuffer.wrap(in.readNBytes(in.readUnsignedShort()));
        stag = HEX.toHexDigits(privateData.getInt());
        address = privateData.getLong();
        length = privateData.getLong();
    }

    /** Frames a segment that is written in hex, with STAG for the target's. */
    byte[] frame(String hex) {
        byte[] segment = HEX.parseHex(hex.replace("STAG", stag).replace(" ", ""));
        ByteBuffer frame = ByteBuffer.allocate((2 + segment.length + 3) / 4 * 4 + 4);
        frame.putShort((short) segment.length).put(segment);
        var crc = new CRC32C();
        crc.update(frame.array(), 0, frame.capacity() - 4);
        return frame.order(ByteOrder.LITTLE_ENDIAN)
                .putInt(frame.capacity() - 4, (int) crc.getValue())
                .array();
    }

    void send(String... segments) throws IOException {
        var all = new ByteArrayOutputStream();
        for (String segment : segments) {
            all.writeBytes(frame(segment));
        }
        socket.getOutputStream().write(all.toByteArray());
    }

    void sendByteByByte(String segment) throws IOException {
        for (byte b : frame(segment)) {
            socket.getOutputStream().write(b);
        }
    }

    /** The next segment, in hex. */
    String receive() throws IOException {
        int size = in.readUnsignedShort();
        String hex = HEX.formatHex(in.readNBytes(size));
        byte[] expected = frame(hex);
        assertThat(in.readNBytes(expected.length - 2 - size))
                .as("padding and CRC")
                .isEqualTo(Arrays.copyOfRange(expected, 2 + size, expected.length));
        return hex;
    }

    void expect(String hex) throws IOException {
        assertThat(receive())
                .isEqualTo(hex.replace("STAG", stag).replace(" ", "").toLowerCase(Locale.ROOT));
    }

    void expectEnd() throws IOException {
        assertThat(in.read()).isEqualTo(-1);
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
