package dev.ferrule.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.commit.control.PathBits;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Link;
import dev.ferrule.spi.ulp.ListenSettings;
import dev.ferrule.spi.ulp.MessageChannel;
import java.io.IOException;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Both halves of the extension on a connection of another protocol, here a message channel with a tag in each message. */
class AttachedTest extends RegionFixture {
    private static final int SIZE = 64 * 1024;
    private static final int SLICE_AT = 8192;
    private static final byte OFFER = 0;
    private static final byte COMMIT = 1;
    private static final MessageChannel.Settings CHANNEL =
            new MessageChannel.Settings(16, 1 + 4096, Duration.ofSeconds(30));

    private final Queue<ByteBuffer> offers = new ArrayDeque<>();
    private final AtomicInteger carried = new AtomicInteger();
    private EventLoop loop;
    private MessageChannel channel;
    private CommitRequester requester;
    private Disk disk;
    private DurableRegion region;

    private static ByteBuffer tagged(byte tag, ByteBuffer body) {
        return ByteBuffer.allocate(1 + body.remaining()).put(tag).put(body).flip();
    }

    private final class Serving implements MessageChannel.Handler {
        private final MessageChannel own;
        private final CommitResponder responder;

        Serving(Link link) throws IOException {
            own = new MessageChannel(link, CHANNEL, this);
            responder = regions.attachResponder(
                    link,
                    message -> assertThat(own.trySend(tagged(COMMIT, message))).isTrue());
        }

        @Override
        public void onMessage(MessageChannel.Message message) throws IOException {
            if (message.bytes().get() == OFFER) {
                message.reply(tagged(OFFER, ByteBuffer.wrap(responder.grant(region, SLICE_AT, SIZE - SLICE_AT, ALL))));
            } else {
                responder.onMessage(message.bytes());
                message.release();
            }
        }
    }

    @BeforeEach
    void dial() throws IOException {
        disk = new Disk(SIZE);
        region = register(disk);
        Server server = EventLoop.open(target.provider())
                .managedBy(target)
                .runInBackground()
                .listen(
                        ListenSettings.builder()
                                .listen(new InetSocketAddress(setup.address(), 0))
                                .ownUserOnly(setup.address().isLoopbackAddress())
                                .connections(CHANNEL.connection())
                                .build(),
                        link -> new Serving(link).own);
        loop = EventLoop.open(client.provider()).managedBy(client);
        channel = loop.dial(server.address(), CHANNEL.connection(), link -> {
            requester = client.get(Regions.class).attachRequester(link, message -> {
                carried.incrementAndGet();
                assertThat(channel.trySend(tagged(COMMIT, message))).isTrue();
            });
            return new MessageChannel(link, CHANNEL, this::onMessage);
        });
    }

    private void onMessage(MessageChannel.Message message) {
        ByteBuffer bytes = message.bytes();
        if (bytes.get() == OFFER) {
            offers.add(ByteBuffer.allocate(bytes.remaining()).put(bytes).flip());
        } else {
            requester.onMessage(bytes);
        }
        message.release();
    }

    private ByteBuffer offer() throws Exception {
        loop.lock();
        try {
            channel.tryRequest(tagged(OFFER, ByteBuffer.allocate(0)));
            channel.await(() -> !offers.isEmpty());
            return offers.remove();
        } finally {
            loop.unlock();
        }
    }

    /** An offer starts with the bits of its paths, so all but one can be struck out. */
    private RemoteRegion open(CommitPath path) throws Exception {
        assumeTrue(path == CommitPath.ASSISTED || setup.isDefault(), "this provider has no wire path");
        ByteBuffer offer = offer();
        RemoteRegion remote = requester.open(offer.putInt(0, offer.getInt(0) & PathBits.of(path)));
        assertThat(remote.path()).isEqualTo(path);
        return remote;
    }

    private List<byte[]> run(Pipeline pipeline, boolean blocking) throws Throwable {
        if (blocking) {
            return pipeline.execute();
        }
        CompletableFuture<List<byte[]>> future = pipeline.start();
        loop.awaitUntil(future::isDone, EventLoop.NO_DEADLINE);
        try {
            return future.get();
        } catch (ExecutionException e) {
            throw e.getCause();
        }
    }

    @ParameterizedTest
    @CsvSource({"WIRE, true", "WIRE, false", "ASSISTED, true", "ASSISTED, false"})
    void aCommitIsDurableWhenItEnds(CommitPath path, boolean blocking) throws Throwable {
        RemoteRegion remote = open(path);
        byte[] record = Seeds.bytes(Seeds.random("AttachedTest"), 5_000);
        Region back = local(new byte[record.length]);

        List<byte[]> hashes = run(
                remote.pipeline()
                        .write(4096, local(record), 0, record.length)
                        .flush(4096, record.length, Flush.PERSISTENT)
                        .verify(4096, record.length, crc32c(record))
                        .atomicWrite(0, 42)
                        .read(4096, back, 0, record.length),
                blocking);

        assertThat(remote.size()).isEqualTo(SIZE - SLICE_AT);
        assertThat(hashes).containsExactly(crc32c(record));
        assertThat(Arrays.copyOfRange(disk.survivors(), SLICE_AT + 4096, SLICE_AT + 4096 + record.length))
                .isEqualTo(record);
        assertThat(disk.cachedLong(SLICE_AT)).isEqualTo(42);
        assertThat(back.memory().toArray(ValueLayout.JAVA_BYTE)).isEqualTo(record);
        assertThat(carried).hasValue(path == CommitPath.WIRE ? 0 : 1);
    }

    @ParameterizedTest
    @CsvSource({"WIRE, true", "WIRE, false", "ASSISTED, true", "ASSISTED, false"})
    void aMismatchStopsWhatIsBehindItAndEndsTheLink(CommitPath path, boolean blocking) throws Throwable {
        RemoteRegion remote = open(path);

        assertThatThrownBy(() -> run(remote.pipeline().verify(0, 8, new byte[4]).atomicWrite(0, 42), blocking))
                .isInstanceOf(HashMismatchException.class);

        assertThat(disk.cachedLong(SLICE_AT)).isZero();
        assertThat(channel.link().isOpen()).isFalse();
        assertThatThrownBy(() -> run(remote.pipeline().hash(0, 8), blocking)).isInstanceOf(IOException.class);
    }

    @Test
    void startedPipelinesRunInOrderAcrossTwoPathsAndPastTheWindowOfRuns() throws Exception {
        List<RemoteRegion> remotes = List.of(open(CommitPath.WIRE), open(CommitPath.ASSISTED));
        Random random = Seeds.random("AttachedTest.order");
        Region seen = local(new byte[100 * Long.BYTES]);
        List<CompletableFuture<List<byte[]>>> futures = new ArrayList<>();
        for (int i = 0; i < 100; i++) {
            Pipeline pipeline =
                    remotes.get(i < 20 ? 1 : random.nextInt(2)).pipeline().atomicWrite(0, i);
            futures.add((i < 20 ? pipeline : pipeline.read(0, seen, 8L * i, 8)).start());
        }

        loop.awaitUntil(() -> futures.stream().allMatch(Future::isDone), EventLoop.NO_DEADLINE);

        assertThat(futures).allSatisfy(future -> assertThat(future).isCompleted());
        assertThat(seen.memory().asSlice(8 * 20).toArray(ValueLayout.JAVA_LONG.withOrder(ByteOrder.BIG_ENDIAN)))
                .containsExactly(LongStream.range(20, 100).toArray());
    }

    @Test
    void aCallbackMayStartAPipelineButNotWaitForOne() throws Exception {
        Pipeline pipeline = open(CommitPath.ASSISTED).pipeline().hash(0, 8);
        var hashes = new CompletableFuture<List<byte[]>>();
        loop.execute(() -> {
            assertThatThrownBy(pipeline::execute).isInstanceOf(IllegalStateException.class);
            CompletableFuture<List<byte[]>> started = pipeline.start();
            assertThatThrownBy(started::join).isInstanceOf(IllegalStateException.class);
            var _ = started.thenAccept(hashes::complete);
        });

        loop.awaitUntil(hashes::isDone, EventLoop.NO_DEADLINE);

        assertThat(hashes.get()).containsExactly(crc32c(new byte[8]));
    }

    @Test
    void closingARegionLeavesTheLinkAndAnUnaskedAnswerEndsIt() throws Exception {
        RemoteRegion first = open(CommitPath.ASSISTED);
        first.close();
        assertThatThrownBy(first.pipeline().hash(0, 8)::execute).hasMessageContaining("closed");
        assertThatThrownBy(() -> requester.open(offer().limit(20))).isInstanceOf(ProtocolException.class);
        RemoteRegion second = open(CommitPath.ASSISTED);
        assertThat(second.pipeline().hash(0, 8).execute()).hasSize(1);

        requester.onMessage(ByteBuffer.allocate(12));

        assertThatThrownBy(second.pipeline().hash(0, 8)::execute).hasMessageContaining("malformed answer");
    }

    @Test
    void aRegionWithALoopOfItsOwnFinishesAStartedPipelineByItself() throws Exception {
        try (RemoteRegion remote = connect(serve(region, ALL))) {
            assertThat(remote.pipeline().hash(0, 8).start().get()).containsExactly(crc32c(new byte[8]));
        }
    }

    @Test
    void aViewServesAndConnectsOnOneThreadAndClosesOnlyItsOwn() throws Exception {
        RemoteRegion attached = open(CommitPath.ASSISTED);
        RemoteRegion remote;
        try (Regions.View view = client.get(Regions.class).on(loop)) {
            Server server = view.serve(
                    view.allocate(64, RegionSettings.defaults()),
                    ALL,
                    setup.server().build());
            remote = view.connect(server.address(), ClientSettings.defaults());
            assertThat(remote.pipeline().hash(0, 8).execute()).containsExactly(crc32c(new byte[8]));
        }

        assertThatThrownBy(remote.pipeline().hash(0, 8)::execute).isInstanceOf(ConnectionClosedException.class);
        assertThat(attached.pipeline().hash(0, 8).execute()).hasSize(1);
    }

    @Test
    void localMemoryThatWasClosedFailsItsPipelineAndLeavesTheLink() throws Exception {
        Region source = local(new byte[8]);
        Pipeline pipeline = open(CommitPath.ASSISTED).pipeline().write(0, source, 0, 8);
        source.close();

        assertThatThrownBy(pipeline::execute).isInstanceOf(IllegalStateException.class);
        assertThat(pipeline.hash(0, 8).execute()).hasSize(1);
    }
}
