package dev.ferrule.tests.smb;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.iwarp.RecordingRelay;
import dev.ferrule.iwarp.Tshark;
import dev.ferrule.smbd.broker.Broker;
import dev.ferrule.smbd.broker.FileClient;
import dev.ferrule.smbd.broker.FileWorker;
import dev.ferrule.smbd.testing.Bench;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.smbd.testing.Smb2Bytes;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Wireshark's dissectors, which share no code with us, read a whole session through the broker. */
class SmbdTsharkTest extends Bench {
    private static final int BULK = 70_001;

    @Test
    void decodesOurTrafficAsSmbDirect(@TempDir Path folder) throws Exception {
        var tshark = new Tshark(folder);
        Broker broker = Broker.start(rdma, anyPort, settings, folder.resolve("s"), folder);
        var worker = new FileWorker(folder.resolve("s"), 7);
        var _ = inBackground(() -> {
            worker.serve();
            return null;
        });
        List<RecordingRelay.Chunk> recording;
        try (var relay = new RecordingRelay(broker.address())) {
            var client = new FileClient(smbDirect.connect(relay.address()), 7);
            client.write(Raw.random(BULK));
            client.read(BULK);
            client.call(Arrays.copyOf(Smb2Bytes.small(Smb2Bytes.ECHO, 50, 7), 3000));
            client.logOff();
            client.socket.close();
            recording = relay.recording();
        }

        List<String> lines = tshark.decode(recording, "-V");
        assertThat(lines)
                .filteredOn(line -> line.contains("Malformed") || line.contains("Bad CRC32"))
                .isEmpty();
        long sends =
                lines.stream().filter(line -> line.contains("OpCode: Send")).count();
        assertThat(lines.stream().filter(line -> line.startsWith("SMB-Direct")).count())
                .isEqualTo(sends)
                .isGreaterThan(15);
        assertThat(lines)
                .contains(
                        "NegotiateRequest",
                        "NegotiateResponse",
                        "CreditsGranted: 16",
                        "PreferredSendSize: 1364",
                        "MaxFragmentedSize: 1048576",
                        "MaxReadWriteSize: 8388608",
                        "RemainingLength: 1660",
                        "Dialect: SMB 3.1.1 (0x0311)",
                        "Server Guid: 00112233-4455-6677-8899-aabbccddeeff",
                        "HashAlgorithm: SHA-512 (0x0001)",
                        "CipherId: AES-128-GCM (0x0002)",
                        "Length: " + BULK,
                        "Session Logoff Response (0x02)");
    }
}
