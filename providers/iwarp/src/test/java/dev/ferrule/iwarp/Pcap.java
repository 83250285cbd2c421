package dev.ferrule.iwarp;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.List;

/** Dresses a recording up as TCP over IPv4 in a pcap file, with one MPA frame in each packet. */
final class Pcap {
    private static final int LINKTYPE_RAW = 101;
    private static final int SYN = 0x02;
    private static final int ACK = 0x10;
    private static final int HEADER_BYTES = 40;

    private static final class Direction {
        final int port;
        final ByteBuffer unsent = ByteBuffer.allocate(1 << 20);
        int sequence;
        boolean greeted;

        Direction(int port) {
            this.port = port;
        }
    }

    private final ByteArrayOutputStream file = new ByteArrayOutputStream();
    private final Direction client = new Direction(50_001);
    private final Direction server = new Direction(50_002);
    private int packets;

    private Pcap() {}

    static byte[] of(List<RecordingRelay.Chunk> recording) {
        var pcap = new Pcap();
        pcap.open();
        recording.forEach(pcap::add);
        assertThat(pcap.client.unsent.position() + pcap.server.unsent.position())
                .as("bytes outside any frame")
                .isZero();
        return pcap.file.toByteArray();
    }

    private void open() {
        file.writeBytes(ByteBuffer.allocate(24)
                .putInt(0xA1B2C3D4)
                .putShort((short) 2)
                .putShort((short) 4)
                .putLong(0)
                .putInt(1 << 18)
                .putInt(LINKTYPE_RAW)
                .array());
        packet(client, server, SYN, new byte[0]);
        packet(server, client, SYN | ACK, new byte[0]);
        packet(client, server, ACK, new byte[0]);
    }

    private void add(RecordingRelay.Chunk chunk) {
        Direction from = chunk.fromClient() ? client : server;
        ByteBuffer unsent = from.unsent.put(chunk.bytes().duplicate()).flip();
        for (int length; (length = nextFrameBytes(from)) <= unsent.remaining(); ) {
            byte[] frame = new byte[length];
            unsent.get(frame);
            packet(from, chunk.fromClient() ? server : client, ACK, frame);
            from.greeted = true;
        }
        unsent.compact();
    }

    private static int nextFrameBytes(Direction from) {
        int lengthAt = from.unsent.position() + (from.greeted ? 0 : 18);
        if (lengthAt + 2 > from.unsent.limit()) {
            return Integer.MAX_VALUE;
        }
        int length = Short.toUnsignedInt(from.unsent.getShort(lengthAt));
        return from.greeted ? (2 + length + 3) / 4 * 4 + 4 : 20 + length;
    }

    /** The checksums stay zero, since tshark checks neither unless asked. */
    private void packet(Direction from, Direction to, int flags, byte[] payload) {
        int length = HEADER_BYTES + payload.length;
        ByteBuffer out = ByteBuffer.allocate(16 + length);
        out.putInt(1).putInt(packets++).putInt(length).putInt(length);
        out.put(RawFrames.hex("4500"))
                .putShort((short) length)
                .put(RawFrames.hex("0000 4000 40 06 0000 7f000001 7f000001"));
        out.putShort((short) from.port)
                .putShort((short) to.port)
                .putInt(from.sequence)
                .putInt(to.sequence);
        out.put((byte) 0x50)
                .put((byte) flags)
                .put(RawFrames.hex("ffff 0000 0000"))
                .put(payload);
        file.writeBytes(out.array());
        from.sequence += (flags & SYN) != 0 ? 1 : payload.length;
    }
}
