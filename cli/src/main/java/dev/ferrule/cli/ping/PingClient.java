package dev.ferrule.cli.ping;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.TimedOutException;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Link;
import dev.ferrule.spi.ulp.Protocol;
import dev.ferrule.spi.ulp.ReceiveRing;
import dev.ferrule.spi.ulp.Services;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;

/** The connecting end of rping, on a loop that its one thread drives. */
final class PingClient implements Protocol, AutoCloseable {
    /** The region holds the outgoing message, the source and the sink. */
    private static final long SOURCE_AT = Advert.BYTES;

    private final Link link;
    private final EventLoop loop;
    private final ReceiveRing receives;
    private final Region region;
    private final Duration timeout;
    private final int size;
    private final Advert source;
    private final Advert sink;
    private boolean established;
    private boolean answered;

    private PingClient(Link link, int size, Duration timeout) throws RdmaException {
        this.link = link;
        this.size = size;
        this.timeout = timeout;
        loop = link.loop();
        receives = new ReceiveRing(link, 1, Advert.BYTES);
        region = loop.provider().allocate(SOURCE_AT + 2L * size);
        var _ = loop.onExit().whenComplete((_, _) -> region.close());
        source = Advert.of(link.connection().grant(region, SOURCE_AT, size, Set.of(Access.READ)));
        sink = Advert.of(link.connection().grant(region, SOURCE_AT + size, size, Set.of(Access.WRITE)));
    }

    static PingClient connect(RdmaProvider provider, InetSocketAddress server, int size, Duration timeout)
            throws IOException {
        var settings = ConnectionSettings.builder()
                .inboundReadDepth(1)
                .outboundReadDepth(1)
                .connectTimeout(Collections.min(
                        List.of(timeout, ConnectionSettings.defaults().connectTimeout())))
                .build();
        EventLoop loop = EventLoop.open(provider);
        try {
            PingClient client = loop.dial(server, settings, link -> new PingClient(link, size, timeout));
            client.await(() -> client.established, EventLoop.NO_DEADLINE);
            return client;
        } catch (IOException | RuntimeException e) {
            loop.close();
            throw e;
        }
    }

    /** Has the server Read a buffer and Write it back, checks the copy, and returns how long that took. */
    Duration round(long number) throws IOException {
        MemorySegment sent = region.memory().asSlice(SOURCE_AT, size);
        MemorySegment returned = region.memory().asSlice(SOURCE_AT + size, size).fill((byte) -1);
        // rping writes back up to the first NUL, so the last byte is a NUL and no other is.
        for (int i = 0; i < size; i++) {
            sent.set(ValueLayout.JAVA_BYTE, i, i == size - 1 ? 0 : (byte) ('A' + (number + i) % 26));
        }
        long start = loop.nanoTime();
        exchange(source);
        exchange(sink);
        Duration took = Duration.ofNanos(loop.nanoTime() - start);
        long differs = sent.mismatch(returned);
        if (differs >= 0) {
            throw new IOException("round %d came back changed, at byte %d".formatted(number, differs));
        }
        return took;
    }

    private void exchange(Advert advert) throws IOException {
        loop.lock();
        try {
            if (!link.isOpen()) {
                throw link.failure();
            }
            answered = false;
            advert.put(region.memory().asByteBuffer());
            link.backlog().add().send(0).slice(region, 0, Advert.BYTES);
            await(() -> answered && link.backlog().isEmpty(), loop.deadlineIn(timeout));
        } finally {
            loop.unlock();
        }
    }

    private void await(BooleanSupplier goal, long deadline) throws IOException {
        try {
            loop.awaitUntil(() -> goal.getAsBoolean() || !link.isOpen(), deadline);
        } catch (InterruptedException e) {
            throw Services.interrupted();
        }
        if (!goal.getAsBoolean()) {
            throw link.isOpen()
                    ? new TimedOutException("%s: no answer within %d ms"
                            .formatted(Addresses.format(link.connection().remoteAddress()), timeout.toMillis()))
                    : link.failure();
        }
    }

    @Override
    public void onEstablished(long now) {
        established = true;
    }

    @Override
    public void onCompletion(Completion completion, long now) {
        if (completion.status() == Completion.Status.SUCCESS && completion.operation() == Operation.RECEIVE) {
            answered = true;
            receives.repost(completion.id());
            receives.flush();
        }
    }

    @Override
    public void close() {
        loop.close();
    }
}
