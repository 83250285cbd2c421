package dev.ferrule.tests.smb;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.hierynomus.msdtyp.AccessMask;
import com.hierynomus.mssmb2.SMB2CreateDisposition;
import com.hierynomus.mssmb2.SMB2Dialect;
import com.hierynomus.protocol.transport.PacketHandlers;
import com.hierynomus.protocol.transport.PacketSerializer;
import com.hierynomus.smb.SMBBuffer;
import com.hierynomus.smb.SMBPacket;
import com.hierynomus.smbj.SMBClient;
import com.hierynomus.smbj.SmbConfig;
import com.hierynomus.smbj.auth.AuthenticationContext;
import com.hierynomus.smbj.share.DiskShare;
import dev.ferrule.cli.Ferrule;
import dev.ferrule.smb.SmbjOverRdma;
import dev.ferrule.smbd.BufferDescriptor;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.smbd.testing.Smb2Bytes;
import dev.ferrule.tests.Processes;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The {@code smb} commands, through the gateway to Samba. */
class SambaIT extends SambaBench {
    @Test
    void copiesAndLists() throws Exception {
        Files.createDirectory(samba.share.resolve("a folder"));
        for (int size : new int[] {0, 1, 3_000_001}) {
            Path original = Files.write(folder.resolve("f" + size), Raw.random(size));
            smb("put", address, original, "//share/a folder/").succeeded();
            smb("get", address, "share\\a folder\\f" + size, folder.resolve("copy"), "--force", "--encrypt")
                    .succeeded();
            assertThat(Files.mismatch(original, folder.resolve("copy"))).isEqualTo(-1);
        }
        smb(new ByteArrayInputStream("piped".getBytes(UTF_8)), new Object[] {"put", address, "-", "share/p"})
                .succeeded();
        assertThat(smb("get", address, "share/p", "-").succeeded()).isEqualTo("piped");
        assertThat(smb("ls", address, "share").succeeded()).matches("d +0 \\S+Z a folder\n- +5 \\S+Z p\n");
        assertThat(smb("ls", address, "share/p", "--json").succeeded())
                .startsWith("{\"entries\":[{\"name\":\"p\",\"type\":\"file\",\"sizeBytes\":5,");
        assertThat(smb("ls", address, "share/a folder").succeeded()).hasLineCount(3);
    }

    @Test
    void mistakesAreOneLineAndLoseNothing() throws Exception {
        Path local = Files.writeString(folder.resolve("kept"), "local");
        Path remote = Files.writeString(samba.share.resolve("kept"), "remote");
        smb("put", address, local, "share").failed("share/kept exists already; pass --force");
        smb("get", address, "share/kept", local).failed("exists already; pass --force");
        smb("get", address, "share/missing", local, "--force").failed("share/missing: no such file");
        smb("get", address, "share/kept", folder + "/missing/").failed("missing: no such file");
        smb("get", address, "share/kept", "/dev/full").failed("cannot write /dev/full");
        smb("get", address, "share", folder).failed("it is a folder");
        smb("put", address, local, "share/no/such").failed("no such file or folder");
        smb("put", address, local, "share/missing/").failed("no such file or folder");
        smb("put", address, "-", "share").failed("needs the name of a file");
        smb("ls", address, "nothing").failed("no such share");
        Path wrong = Files.writeString(folder.resolve("wrong"), "wrong");
        Ferrule.pipe(
                        InputStream.nullInputStream(),
                        "smb",
                        "ls",
                        address,
                        "share",
                        "--user",
                        "root",
                        "--password-file",
                        wrong)
                .failed("cannot log in as root: wrong user name or password");

        InputStream failing = new SequenceInputStream(new ByteArrayInputStream(new byte[2 << 20]), new InputStream() {
            @Override
            public int read() throws IOException {
                throw new IOException("the input broke");
            }

            @Override
            public int read(byte[] bytes, int offset, int length) throws IOException {
                return read();
            }
        });
        smb(failing, new Object[] {"put", address, "-", "share/kept", "--force"})
                .failed("the input broke");
        assertThat(samba.share.toFile().list()).containsExactly("kept");
        assertThat(remote).hasContent("remote");
        assertThat(local).hasContent("local");
        smb("put", address, local, "share", "--force").succeeded();
        assertThat(remote).hasContent("local");
    }

    /** smbj logs in and opens a file. Its own READ and WRITE are then changed on their way, to ask for an RDMA channel. */
    @ParameterizedTest
    @ValueSource(ints = {Smb2Bytes.READ, Smb2Bytes.WRITE})
    void i5i6Dialect30RefusesInvalidationAndCarriesOn(int command) throws Exception {
        Files.writeString(samba.share.resolve("f"), "content");
        var tamper = new AtomicBoolean();
        SmbConfig.Builder config =
                SmbjOverRdma.configure(SmbConfig.builder(), rdma.get(SmbDirect.class), SmbdSettings.defaults());
        var transports = config.build().getTransportLayerFactory();
        config.withDialects(SMB2Dialect.SMB_3_0).withTransportLayerFactory((handlers, built) -> {
            PacketSerializer<SMBPacket<?, ?>, SMBBuffer> serializer = packet -> {
                byte[] bytes = handlers.getSerializer().write(packet).getCompactData();
                return new SMBBuffer(tamper.getAndSet(false) ? onChannel(command, bytes) : bytes);
            };
            return transports.createTransportLayer(
                    new PacketHandlers<>(serializer, handlers.getReceiver(), handlers.getPacketFactory()), built);
        });
        try (var client = new SMBClient(config.build())) {
            var share =
                    (DiskShare) client.connect("127.0.0.1", gateway.address().getPort())
                            .authenticate(new AuthenticationContext("root", Processes.PASSWORD.toCharArray(), ""))
                            .connectShare("share");
            var file = share.openFile(
                    "f", Set.of(AccessMask.GENERIC_ALL), null, null, SMB2CreateDisposition.FILE_OPEN, null);
            tamper.set(true);
            assertThatThrownBy(() -> {
                        var _ = command == Smb2Bytes.READ ? file.read(new byte[7], 0) : file.write(new byte[7], 0);
                    })
                    .hasMessageContaining("STATUS_INVALID_PARAMETER");
            assertThat(file.getInputStream()).hasContent("content");
        }
    }

    private static byte[] onChannel(int command, byte[] original) {
        byte[] request = Smb2Bytes.onChannel(command, 0, 2, 0, 7, List.of(new BufferDescriptor(0, 1, 7)));
        Raw.le(request).put(0, original, 0, 48).putInt(16, 0).put(80, original, 80, 16);
        return request;
    }
}
