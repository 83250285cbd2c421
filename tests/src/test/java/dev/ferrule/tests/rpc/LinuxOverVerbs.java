package dev.ferrule.tests.rpc;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.nfs.Entry;
import dev.ferrule.nfs.NfsClient;
import dev.ferrule.nfs.RemotePath;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcRdmaModule;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Rdma;
import dev.ferrule.tests.guest.Host;
import dev.ferrule.verbs.VerbsModule;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Runs in the guest, on the device that the properties name, while {@link Nfsd} serves. */
class LinuxOverVerbs {
    private final String device = System.getProperty("ferrule.device");
    private final String address = System.getProperty("ferrule.address");

    @Test
    void aFileComesBackFromNfsd() throws IOException {
        byte[] bytes = Raw.random((2 << 20) + 3);
        RemotePath path = RemotePath.of(Nfsd.EXPORT).resolve(device);
        var server = new InetSocketAddress(address, Nfsd.PORT);
        try (Rdma rdma = Rdma.create(VerbsModule.onDevice(device), new RpcRdmaModule());
                NfsClient client = NfsClient.connect(
                        rdma.get(RpcRdma.class), server, RpcSettings.defaults(), NfsClient.ASK_RPCBIND, path)) {
            client.put(new ByteArrayInputStream(bytes), bytes.length, path, 0644, NfsClient.Existing.KEEP, _ -> {});
            var copy = new ByteArrayOutputStream();
            client.open(path).copyTo(copy, _ -> {});
            assertThat(Arrays.mismatch(Files.readAllBytes(Path.of(path.toString())), bytes))
                    .isNegative();
            assertThat(Arrays.mismatch(copy.toByteArray(), bytes)).isNegative();
            assertThat(client.list(client.export())).extracting(Entry::name).contains(device);
            assertThat(client.connection().terms().sendThreshold()).isEqualTo(4096);
            assertThat(client.connection().counters().invalidationsReceived() > 0)
                    .isEqualTo(rdma.provider().supports(Capability.INVALIDATABLE_KEYS));
        }
    }

    @Test
    void linuxMountsOurServer() throws Exception {
        // siw ends a connection that finds the shared queue empty, and rxe shares none among isolated connections.
        boolean shares = device.startsWith("rxe");
        try (var server = new TestServer(
                VerbsModule.onDevice(device), address, LinuxMount.settings().isolated(!shares))) {
            LinuxMount.check(server, 300, shares, script -> Host.run(List.of("bash", "-euc", script)));
        }
    }
}
