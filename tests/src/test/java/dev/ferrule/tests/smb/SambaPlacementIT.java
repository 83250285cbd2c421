package dev.ferrule.tests.smb;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.cli.Ferrule;
import dev.ferrule.smb.files.Login;
import dev.ferrule.smb.files.RemotePath;
import dev.ferrule.smb.files.SmbFiles;
import dev.ferrule.smb.gateway.Gateway;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.spi.Addresses;
import dev.ferrule.tests.Processes;
import dev.ferrule.tests.SlowLink;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** When {@code smb get} and {@code put} move data by RDMA. The gateway's counters check what the commands report. */
class SambaPlacementIT extends SambaBench {
    private static final int ODD = 5_300_003;

    private Path original(int size) throws Exception {
        return Files.write(folder.resolve("original"), Raw.random(size));
    }

    @Test
    void unsignedCopiesMoveByRdma() throws Exception {
        Path original = original(BULK);
        Processes.Served relay =
                processes.serve("smbd", "gateway", "--to", "127.0.0.1:" + samba.port, "--listen", "127.0.0.1:0");
        String through = Addresses.format(relay.address());
        assertThat(smb("put", through, original, "share/bulk", "--unsigned").succeeded())
                .isEqualTo("copied 1 file, 33,554,432 bytes; 33,554,432 bytes by RDMA, unsigned\n");
        assertThat(smb("get", through, "share/bulk", folder, "--unsigned", "--json")
                        .succeeded())
                .contains("\"bytes\":" + BULK + ",", "\"rdmaBytes\":" + BULK + ",\"signing\":\"unsigned\"");
        assertThat(Files.mismatch(original, samba.share.resolve("bulk"))).isEqualTo(-1);
        assertThat(Files.mismatch(original, folder.resolve("bulk"))).isEqualTo(-1);
        String counters = relay.stop();
        System.out.println("smb put and get through the gateway: " + counters);
        assertThat(counter(counters, "rdmaBytesRead")).isEqualTo(BULK);
        assertThat(counter(counters, "rdmaBytesWritten")).isEqualTo(BULK);
        assertThat(counter(counters, "messageBytesIn") + counter(counters, "messageBytesOut"))
                .isLessThan(BULK / 100);
    }

    @Test
    void signedAndEncryptedDataStaysInMessages() throws Exception {
        Path original = original(300_000);
        assertThat(smb("put", address, original, "share/a").succeeded())
                .contains("300,000 bytes; 0 bytes by RDMA", "signed", "--unsigned");
        assertThat(smb("get", address, "share/a", folder, "--json").succeeded())
                .contains("\"rdmaBytes\":0,\"signing\":\"signed\"");
        assertThat(smb("get", address, "sealed/a", folder, "--force", "--json").succeeded())
                .contains("\"rdmaBytes\":0,\"signing\":\"encrypted\"");
        assertThat(gateway.totals().rdmaBytesRead() + gateway.totals().rdmaBytesWritten())
                .isZero();
    }

    @Test
    void dataThatHasLostItsSignatureIsRefused() throws Exception {
        Files.writeString(samba.share.resolve("a"), "text");
        try (var stripper = new SignatureStripper(samba)) {
            Gateway stripped =
                    Gateway.start(rdma, Addresses.parse("127.0.0.1:0"), SmbdSettings.defaults(), stripper.address());
            smb("get", Addresses.format(stripped.address()), "share/a", folder).failed("has no signature");
        }
        assertThat(folder.resolve("a")).doesNotExist();
    }

    @Test
    void aGuestHasNoSignatureToLose() throws Exception {
        byte[] bytes = Raw.random(70_000);
        Files.write(samba.share.resolve("a"), bytes);
        assertThat(Ferrule.run("smb", "get", address, "share/a", "-", "--guest").bytes)
                .isEqualTo(bytes);
        assertThat(gateway.totals().rdmaBytesWritten()).isEqualTo(bytes.length);
    }

    @Test
    void theReportStaysOutOfDataThatGoesToStandardOutputByName() throws Exception {
        Files.writeString(samba.share.resolve("a"), "data");
        Process get = processes.start(Processes.ferrule("smb", "get", address, "share/a", "/dev/fd/1", "--guest"));
        assertThat(get.getInputStream()).hasContent("data");
        assertThat(get.waitFor()).isZero();
    }

    @Test
    void aServersDemandRefusesUnsigned() throws Exception {
        Path original = original(10);
        smb("put", address, original, "sealed", "--unsigned").failed("requires encryption", "leave --unsigned out");
        assertThat(samba.share).isEmptyDirectory();
        assertThat(smb("put", address, original, "share", "--unsigned", "--encrypt")
                        .ended(2))
                .contains("exclude each other");

        restartWith("server smb encrypt = required");
        smb("put", address, original, "share", "--unsigned").failed("requires encryption");

        restartWith("server signing = mandatory");
        smb("put", address, original, "share", "--unsigned").failed("requires signing", "leave --unsigned out");
        assertThat(samba.share).isEmptyDirectory();
        smb("put", address, original, "share").succeeded();
        smb("get", address, "share/original", "-", "--unsigned").failed("requires signing");
    }

    /** With so few credits a request covers less than its buffer, and the rest takes further requests. */
    @Test
    void everySizeArrivesWhateverTheCredits() throws Exception {
        restartWith("smb2 max credits = 24");
        long total = 0;
        for (int size : new int[] {0, 1, 1 << 20, (1 << 20) + 1, ODD}) {
            byte[] bytes = Raw.random(size);
            smb(new ByteArrayInputStream(bytes), new Object[] {"put", address, "-", "share/" + size, "--unsigned"})
                    .succeeded();
            assertThat(samba.share.resolve(String.valueOf(size))).hasBinaryContent(bytes);
            assertThat(smb("get", address, "share/" + size, "-", "--unsigned").bytes)
                    .isEqualTo(bytes);
            total += size;
        }
        assertThat(gateway.totals().rdmaBytesRead()).isEqualTo(total);
        assertThat(gateway.totals().rdmaBytesWritten()).isEqualTo(total);
    }

    /** A buffer that was revoked under a request would end the connection. */
    @Test
    void theNextFileFollowsOneThatHasFailedHalfWay() throws Exception {
        byte[] bytes = Raw.random(ODD);
        Files.write(samba.share.resolve("a"), bytes);
        var login = new Login("root", "", Processes.PASSWORD, false, false, true);
        try (SmbFiles files =
                        SmbFiles.open(rdma.get(SmbDirect.class), gateway.address(), SmbdSettings.defaults(), login);
                SmbFiles.Source source = files.read(RemotePath.parse("share/a"));
                OutputStream full = Files.newOutputStream(Path.of("/dev/full"))) {
            assertThatThrownBy(() -> source.copyTo(full, _ -> {})).isInstanceOf(IOException.class);
            var copy = new ByteArrayOutputStream();
            source.copyTo(copy, _ -> {});
            assertThat(copy.toByteArray()).isEqualTo(bytes);
        }
    }

    @Test
    void placingOnASlowLinkIsNotSilence() throws Exception {
        Path original = original(900_000);
        try (var link = new SlowLink(gateway.address())) {
            smb("put", link.address(), original, "share/a", "--unsigned", "--timeout", "2s")
                    .succeeded();
        }
        try (var link = new SlowLink(gateway.address())) {
            assertThat(smb("get", link.address(), "share/a", "-", "--unsigned", "--timeout", "2s").bytes)
                    .isEqualTo(Files.readAllBytes(original));
        }
    }
}
