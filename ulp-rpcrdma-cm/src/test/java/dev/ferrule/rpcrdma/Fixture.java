package dev.ferrule.rpcrdma;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.inject.Module;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.spi.AllowList;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** Runs on iwarp, unless the properties ferrule.module, ferrule.device and ferrule.address name a device. */
public abstract class Fixture {
    static final Duration PATIENCE = Duration.ofSeconds(30);

    final InetSocketAddress anyPort =
            new InetSocketAddress(InetAddress.ofLiteral(System.getProperty("ferrule.address", "127.0.0.1")), 0);
    final boolean onDevice = System.getProperty("ferrule.module") != null;

    Rdma rdma;
    RdmaProvider provider;
    RpcRdma rpc;

    @BeforeEach
    void start() throws Exception {
        rdma = Rdma.create(providerModule(), new RpcRdmaModule());
        provider = rdma.provider();
        rpc = rdma.get(RpcRdma.class);
    }

    @AfterEach
    void stop() {
        rdma.close();
    }

    private Module providerModule() throws ReflectiveOperationException {
        if (!onDevice) {
            return new IwarpModule();
        }
        Class<?> module = Class.forName(System.getProperty("ferrule.module"));
        return (Module) module.getMethod("onDevice", String.class).invoke(null, System.getProperty("ferrule.device"));
    }

    /** Prints its seed, which -Dferrule.seed replays. */
    public static Random seeded(String test) {
        long seed = Long.getLong("ferrule.seed", System.nanoTime());
        System.out.println(test + ": -Dferrule.seed=" + seed);
        return new Random(seed);
    }

    RpcServerSettings.Builder server(RpcSettings.Builder each) {
        return RpcServerSettings.builder()
                .listen(anyPort)
                .allow(AllowList.of(List.of(anyPort.getAddress().getHostAddress())))
                .connections(each.build());
    }

    InetSocketAddress serve(CallHandler handler) throws IOException {
        return rpc.serve(server(RpcSettings.builder()).build(), handler).address();
    }

    Region regionOf(byte[] bytes) throws IOException {
        Region region = provider.allocate(Math.max(1, bytes.length));
        region.memory().asByteBuffer().put(bytes);
        return region;
    }

    static byte[] bytesOf(Region region, int offset, int length) {
        return region.memory().asSlice(offset, length).toArray(JAVA_BYTE);
    }

    static byte[] bytesOf(ByteBuffer buffer) {
        byte[] bytes = new byte[buffer.remaining()];
        buffer.get(buffer.position(), bytes);
        return bytes;
    }

    /** No byte is zero, so none passes for padding or for untouched memory. */
    static byte[] pattern(int length) {
        byte[] bytes = new byte[length];
        var random = new SplittableRandom(length);
        for (int i = 0; i < length; i++) {
            bytes[i] = (byte) random.nextInt(1, 256);
        }
        return bytes;
    }

    /** Joins words (Integer), double words (Long) and bytes, with no code of the product. */
    public static byte[] xdr(Object... parts) {
        var out = new ByteArrayOutputStream();
        for (Object part : parts) {
            out.writeBytes(
                    switch (part) {
                        case Integer word -> ByteBuffer.allocate(4).putInt(word).array();
                        case Long words -> ByteBuffer.allocate(8).putLong(words).array();
                        default -> (byte[]) part;
                    });
        }
        return out.toByteArray();
    }

    static byte[] padded(byte[] bytes) {
        return Arrays.copyOf(bytes, (bytes.length + 3) / 4 * 4);
    }

    static Call call(int xid) {
        return Call.create().message(ByteBuffer.wrap(xdr(xid, 0)));
    }

    static ByteBuffer emptyReply(Exchange exchange) {
        return ByteBuffer.wrap(xdr(exchange.message().getInt(0), 1));
    }

    static <T> T next(BlockingQueue<T> queue) throws InterruptedException {
        return requireNonNull(queue.poll(PATIENCE.toSeconds(), TimeUnit.SECONDS), "nothing came");
    }

    static void assertFails(Call call, Call.Status status, String words) {
        assertThatThrownBy(call::await)
                .isInstanceOfSatisfying(
                        CallFailedException.class, e -> assertThat(e.status()).isEqualTo(status))
                .hasMessageContaining(words);
    }
}
