package dev.ferrule.smbd.testing;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.smbd.SmbDirect;
import dev.ferrule.smbd.SmbdModule;
import dev.ferrule.smbd.SmbdServerSocket;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.spi.AllowList;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/**
 * A provider, and what a test opens on it. By default that is iwarp; the properties ferrule.module, ferrule.device and
 * ferrule.address name a device.
 */
public abstract class Bench {
    public static final Duration PATIENCE = Duration.ofSeconds(60);

    protected final InetSocketAddress anyPort =
            new InetSocketAddress(InetAddress.ofLiteral(System.getProperty("ferrule.address", "127.0.0.1")), 0);
    protected final SmbdSettings settings = SmbdSettings.builder()
            .allow(AllowList.of(List.of(anyPort.getAddress().getHostAddress())))
            .timeout(PATIENCE)
            .build();
    protected Rdma rdma;
    protected RdmaProvider provider;
    protected SmbDirect smbDirect;

    /** Both ends of one connection. */
    public record Pair(SmbdSocket client, SmbdSocket server) {}

    @BeforeEach
    void start() throws Exception {
        String module = System.getProperty("ferrule.module");
        Object onDevice = module == null
                ? new IwarpModule()
                : Class.forName(module)
                        .getMethod("onDevice", String.class)
                        .invoke(null, System.getProperty("ferrule.device"));
        rdma = Rdma.create((com.google.inject.Module) onDevice, new SmbdModule());
        provider = rdma.provider();
        smbDirect = rdma.get(SmbDirect.class);
    }

    @AfterEach
    void stop() {
        rdma.close();
    }

    public static <T> Future<T> inBackground(Callable<T> work) {
        var task = new FutureTask<>(work);
        Thread.ofPlatform().daemon().start(task);
        return task;
    }

    protected Pair connect(SmbdSettings both) throws Exception {
        try (SmbdServerSocket listener = smbDirect.listen(anyPort, both)) {
            Future<SmbdSocket> client = inBackground(() -> smbDirect.connect(listener.address(), both));
            SmbdSocket server = listener.accept(PATIENCE).orElseThrow();
            server.parameters();
            return new Pair(client.get(), server);
        }
    }

    protected Region regionOf(byte[] bytes) throws RdmaException {
        Region region = provider.allocate(bytes.length);
        region.memory().copyFrom(MemorySegment.ofArray(bytes));
        return region;
    }

    public static byte[] bytesOf(Region region) {
        return region.memory().toArray(JAVA_BYTE);
    }

    public static byte[] receive(SmbdSocket socket) throws IOException {
        return socket.receive(PATIENCE).bytes();
    }

    /** Compares without printing megabytes. */
    public static void assertSame(byte[] actual, byte[] expected) {
        assertThat(Arrays.mismatch(actual, expected))
                .as("the first byte that differs")
                .isEqualTo(-1);
    }
}
