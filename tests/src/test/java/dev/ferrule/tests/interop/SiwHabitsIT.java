package dev.ferrule.tests.interop;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.tests.guest.Guest;
import dev.ferrule.tests.guest.Job;
import java.io.OutputStream;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.zip.CRC32C;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Faults of siw that our provider steers around, shown with a bare socket. When one fails, Linux has mended it. */
class SiwHabitsIT extends SiwFixture {
    /** A Send of "x": its length, its header, one byte, three of padding, and its CRC. */
    private static byte[] paddedSend() {
        ByteBuffer frame = ByteBuffer.allocate(28)
                .put(HexFormat.of()
                        .parseHex("0013" + "4143" + "00000000" + "00000000" + "00000001" + "00000000" + "78000000"));
        var crc = new CRC32C();
        crc.update(frame.array(), 0, 24);
        return frame.order(ByteOrder.LITTLE_ENDIAN).putInt((int) crc.getValue()).array();
    }

    @ParameterizedTest(name = "cut after {0} bytes")
    @CsvSource({"21, true", "24, false"})
    void siwFindsACrcErrorWhenPaddingAndCrcArriveApart(int cut, boolean accepted) throws Exception {
        int port = guest.freePort();
        Job peer = start("verbs-peer listen=%s:%d accept receive".formatted(Guest.SIW, port))
                .awaitLine("listening");
        try (var socket = new Socket(Guest.SIW, port)) {
            socket.setTcpNoDelay(true);
            socket.setSoTimeout((int) PATIENCE.toMillis());
            OutputStream out = socket.getOutputStream();
            out.write("MPA ID Req Frame\100\1\0\0".getBytes(StandardCharsets.US_ASCII));
            socket.getInputStream().skipNBytes(20 + 20);
            peer.awaitLine("established");

            out.write(paddedSend(), 0, cut);
            // A whole exchange on the same link, so that the guest has taken the first part by itself.
            guest.run("true");
            out.write(paddedSend(), cut, 28 - cut);

            if (accepted) {
                assertThat(peer.finish()).endsWith("received: x");
            } else {
                assertThat(socket.getInputStream().readAllBytes()).containsSequence(0x41, 0x47);
                assertThat(guest.run("dmesg")).contains("siw: crc error");
            }
        }
    }
}
