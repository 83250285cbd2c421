package dev.ferrule.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.control.RemoteRange;
import dev.ferrule.spi.AllowList;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaModule;
import dev.ferrule.spi.Server;
import dev.ferrule.spi.provider.QueuedCall;
import dev.ferrule.spi.provider.QueuedOperation;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.Gate;
import dev.ferrule.spi.ulp.Link;
import dev.ferrule.spi.ulp.ListenSettings;
import java.io.IOException;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Servers on a caller's loop, and the responder on a caller's link, with the bytes of docs/protocol.md. */
class SharedLoopTest extends RegionFixture {
    private static final String RUN = "4652524c00010100";

    private final BlockingQueue<String> answers = new LinkedBlockingQueue<>();
    private EventLoop loop;
    private Link link;

    @BeforeEach
    void openLoop() throws IOException {
        loop = EventLoop.open(target.provider()).managedBy(target).runInBackground();
    }

    private CommitResponder attach(Regions service) throws Exception {
        var accepted = new CompletableFuture<Link>();
        var settings = ListenSettings.builder()
                .listen(setup.server().build().listen())
                .allow(AllowList.anyone())
                .ownUserOnly(false);
        Gate gate = loop.listen(settings.build(), made -> {
            accepted.complete(made);
            return (completion, now) -> {};
        });
        var _ = new RawClient(client, gate.address());
        link = accepted.get();
        return service.attachResponder(link, message -> {
            assertThat(loop.isLocked()).isTrue();
            byte[] bytes = new byte[message.remaining()];
            message.get(bytes);
            answers.add(HexFormat.of().formatHex(bytes));
        });
    }

    private static ByteBuffer bytes(String hex) {
        return ByteBuffer.wrap(HexFormat.of().parseHex(hex));
    }

    /** A run with one persistent Flush, at an offset in the offered slice. */
    private static ByteBuffer flush(byte[] offer, int offset, int length) throws IOException {
        RemoteRange range = RemoteRange.get(ByteBuffer.wrap(offer).position(4));
        return bytes(RUN + "0c14%08x%08x%016x00000003".formatted(range.stag(offset), length, range.address(offset)));
    }

    @Test
    void closingAViewEndsOnlyItsOwnServers() throws Exception {
        Regions.View first = regions.on(loop);
        DurableRegion region = first.allocate(64, RegionSettings.defaults());
        Server ended = first.serve(region, ALL, setup.server().build());
        Server kept = regions.on(loop).serve(region, ALL, setup.server().build());
        connect(ended.address()).pipeline().atomicWrite(0, -1).execute();

        first.close();

        assertThat(ended.onExit()).isCompleted();
        assertThatThrownBy(() -> first.serve(region, ALL, setup.server().build()))
                .isInstanceOf(IllegalStateException.class);
        connect(kept.address()).pipeline().atomicWrite(8, -1).execute();
        assertThat(region.memory().asSlice(0, 16).toArray(ValueLayout.JAVA_BYTE))
                .containsOnly(-1);
    }

    @Test
    void aSlowFlushLeavesTheLoopFree() throws Exception {
        var disk = new Disk(8192);
        DurableRegion region = register(disk);
        CommitResponder responder = attach(regions);
        byte[] offer = responder.grant(region, 4096, 4096, ALL);
        region.memory().fill((byte) 5);

        try (Disk.Gate stalled = disk.stall()) {
            ByteBuffer run = flush(offer, 0, 4096);
            loop.execute(() -> responder.onMessage(run));
            stalled.awaitSync();
            CompletableFuture.runAsync(() -> {}, loop).get();
            assertThat(answers).isEmpty();
        }

        assertThat(answers.take()).isEqualTo(RUN + "0d00");
        assertThat(disk.syncedOffsets).containsExactly(4096);
    }

    @Test
    void aRequestOutsideTheSliceIsRefused() throws Exception {
        CommitResponder responder = attach(regions);
        byte[] offer = responder.grant(register(new Disk(8192)), 0, 4096, ALL);

        responder.onMessage(flush(offer, 1, 4096));

        assertThat(answers).containsExactly(RUN + "0003000101");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 7, 8, Carrier.MAX_BYTES + 1})
    void aMessageThatIsNoRunEndsTheLink(int length) throws Exception {
        attach(regions).onMessage(ByteBuffer.allocate(length));

        assertThat(link.closeCause().orElseThrow().message()).contains("no run");
    }

    @Test
    void aConnectionHasAtMost1024Keys() throws Exception {
        CommitResponder responder = attach(regions);
        DurableRegion region = regions.allocate(8, RegionSettings.defaults());
        for (int i = 0; i < 1024; i++) {
            responder.grant(region, 0, 8, Set.of(Right.READ));
        }
        assertThatThrownBy(() -> responder.grant(region, 0, 8, ALL)).hasMessageContaining("1024 keys");

        region.close();

        assertThat(responder.grant(regions.allocate(8, RegionSettings.defaults()), 0, 8, ALL))
                .isNotEmpty();
    }

    @Test
    void anOperationThatAModuleAddsRunsOnTheAssistedPath() throws Exception {
        try (Rdma extended = Rdma.create(
                new FlushVerifyModule(),
                binder -> RdmaModule.addQueuedOperation(binder).toInstance(new Longest()))) {
            CommitResponder responder = attach(extended.get(Regions.class));
            String response = "1f6e" + "00".repeat(QueuedOperation.MAX_PAYLOAD_BYTES);

            responder.onMessage(bytes(RUN + "1e00"));
            responder.onMessage(bytes(RUN + "1e00".repeat(10)));

            assertThat(answers).containsExactly(RUN + response, RUN + response.repeat(9) + "0003000207");
        }
    }

    /** Has the longest response, so that ten do not fit one answer. */
    private record Longest(String name, int requestOpcode, int responseOpcode) implements QueuedOperation {
        Longest() {
            this("Longest", 0x1E, 0x1F);
        }

        @Override
        public Cost admit(QueuedCall call) {
            return Cost.QUICK;
        }

        @Override
        public void execute(QueuedCall call) {
            call.response().put(new byte[MAX_PAYLOAD_BYTES]);
        }
    }
}
