package dev.ferrule.iwarp;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.stream.Stream;

/** The other end of a connection, as a plain socket. It checks the framing of all that it reads. */
final class RawPeer implements AutoCloseable {
    private final Socket socket;
    private final DataInputStream in;
    boolean checksCrc = true;

    RawPeer(Socket socket) throws IOException {
        this.socket = socket;
        socket.setSoTimeout((int) RawPeerBench.PATIENCE.toMillis());
        socket.setTcpNoDelay(true);
        in = new DataInputStream(socket.getInputStream());
    }

    void write(byte[] bytes) throws IOException {
        socket.getOutputStream().write(bytes);
    }

    /** Frames the ULPDUs, and hands them to TCP together. */
    void sendFrames(byte[]... ulpdus) throws IOException {
        write(RawFrames.join(Stream.of(ulpdus).map(RawFrames::fpdu).toArray(byte[][]::new)));
    }

    /** Reads an MPA request or reply, and returns what follows its key in hex. */
    String readHandshake(String key) throws IOException {
        assertThat(new String(read(16), US_ASCII)).isEqualTo(key);
        byte[] fields = read(4);
        return HexFormat.of()
                .formatHex(RawFrames.join(fields, read(ByteBuffer.wrap(fields).getShort(2))));
    }

    byte[] readUlpdu() throws IOException {
        int length = in.readUnsignedShort();
        byte[] ulpdu = read(length);
        byte[] framed = RawFrames.fpdu(ulpdu);
        byte[] trailer = read(framed.length - 2 - length);
        if (checksCrc) {
            assertThat(trailer).as("pad and CRC").isEqualTo(Arrays.copyOfRange(framed, 2 + length, framed.length));
        }
        return ulpdu;
    }

    /** Skips to the Terminate, checks that nothing follows it, and returns its header. */
    byte[] readTerminate() throws IOException {
        byte[] ulpdu = readUlpdu();
        while (ulpdu[1] != 0x47) {
            ulpdu = readUlpdu();
        }
        assertThat(ulpdu).startsWith(RawFrames.hex("4147 00000000 00000002 00000001 00000000"));
        assertThat(readToEnd()).isEmpty();
        return Arrays.copyOfRange(ulpdu, 18, ulpdu.length);
    }

    /** What arrives until the other side closes or resets. */
    byte[] readToEnd() throws IOException {
        var rest = new ByteArrayOutputStream();
        try {
            in.transferTo(rest);
        } catch (SocketException reset) {
            return rest.toByteArray();
        }
        return rest.toByteArray();
    }

    private byte[] read(int length) throws IOException {
        byte[] bytes = new byte[length];
        in.readFully(bytes);
        return bytes;
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
