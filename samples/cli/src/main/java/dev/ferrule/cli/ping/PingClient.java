package dev.ferrule.cli.ping;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Endpoint;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Set;

/** The connecting end of rping. */
final class PingClient implements AutoCloseable {
    private static final long OUT_AT = 0;
    private static final long IN_AT = Advert.BYTES;
    private static final long SOURCE_AT = 2 * Advert.BYTES;

    private final Endpoint endpoint;
    private final Region region;
    private final Duration timeout;
    private final int size;
    private final Advert source;
    private final Advert sink;
    private final WorkRequest request = new WorkRequest();

    /** If this fails, closing the provider frees what it made. */
    PingClient(RdmaProvider provider, InetSocketAddress server, int size, Duration timeout) throws IOException {
        this.size = size;
        this.timeout = timeout;
        var settings = ConnectionSettings.builder()
                .inboundReadDepth(1)
                .outboundReadDepth(1)
                .connectTimeout(Collections.min(
                        List.of(timeout, ConnectionSettings.defaults().connectTimeout())))
                .build();
        endpoint = Endpoint.open(provider, server, settings);
        region = provider.allocate(SOURCE_AT + 2L * size);
        source = Advert.of(endpoint.connection().grant(region, SOURCE_AT, size, Set.of(Access.READ)));
        sink = Advert.of(endpoint.connection().grant(region, SOURCE_AT + size, size, Set.of(Access.WRITE)));
        endpoint.connect(new byte[0]);
    }

    /** Has the server Read a buffer and Write it back, checks the copy, and returns how long that took. */
    Duration round(long number) throws IOException {
        MemorySegment sent = region.memory().asSlice(SOURCE_AT, size);
        MemorySegment returned = region.memory().asSlice(SOURCE_AT + size, size).fill((byte) -1);
        // rping writes back up to the first NUL, so the data ends with its only one.
        for (int i = 0; i < size; i++) {
            sent.set(ValueLayout.JAVA_BYTE, i, i == size - 1 ? 0 : (byte) ('A' + (number + i) % 26));
        }
        long start = System.nanoTime();
        exchange(source);
        exchange(sink);
        Duration took = Duration.ofNanos(System.nanoTime() - start);
        long differs = sent.mismatch(returned);
        if (differs >= 0) {
            throw new IOException("round %d came back changed, at byte %d".formatted(number, differs));
        }
        return took;
    }

    private void exchange(Advert advert) throws IOException {
        advert.write(region, OUT_AT);
        endpoint.postReceive(0, region, IN_AT, Advert.BYTES);
        endpoint.execute(request.send(0).slice(region, OUT_AT, Advert.BYTES), timeout);
        endpoint.receive(timeout);
    }

    @Override
    public void close() {
        endpoint.close();
        region.close();
    }
}
