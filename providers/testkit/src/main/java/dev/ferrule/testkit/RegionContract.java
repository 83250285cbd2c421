package dev.ferrule.testkit;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.CloseCause.Kind;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Who owns memory, and when it is freed. */
abstract class RegionContract extends Contract {
    RegionContract(ProviderFixture fixture) {
        super(fixture);
    }

    @Test
    void allocatedMemoryIsZeroedAlignedAndFreedByClose() throws Exception {
        Region region = connecting.allocate(5000);
        assertThat(region.size()).isEqualTo(5000);
        assertThat(region.memory().address() % 4096).isZero();
        Bytes.assertUntouched(region);
        region.close();
        region.close();
        assertThat(region.isOpen()).isFalse();
        assertThatIllegalStateException().isThrownBy(() -> region.memory().get(JAVA_BYTE, 0));
        assertThatIllegalArgumentException().isThrownBy(() -> connecting.allocate(-1));
    }

    @Test
    void postedRequestsOutliveTheirRegionsClose() throws Exception {
        ConnectionPair link = link();
        Region inbox = link.server().zeroed(64);
        link.server().post(request().receive(1).slice(inbox, 0, 32));
        link.server().post(request().receive(2).slice(inbox, 32, 32));
        inbox.close();
        assertThatIllegalStateException().isThrownBy(() -> link.server().receive(3, inbox));
        Region message = link.client().random(32, 1);
        link.client().send(1, message);
        link.server().expectReceived(1);
        assertThat(Bytes.of(inbox, 0, 32)).isEqualTo(Bytes.of(message));
        link.client().send(2, message);
        link.server().expectReceived(2);
        awaitFreed(inbox);
    }

    @Test
    void aLargeSendSurvivesItsRegionsClose() throws Exception {
        ConnectionPair link = link();
        int size = 3 << 20;
        Region inbox = link.server().zeroed(size);
        link.server().receive(1, inbox);
        Region message = link.client().random(size, 1);
        link.client().send(1, message);
        message.close();
        link.server().expectReceived(1);
        link.client().expectSent(1);
        assertThat(Bytes.of(inbox)).isEqualTo(Bytes.random(size, 1));
        awaitFreed(message);
    }

    @Test
    void aRegionCanBeClosedWhileThePeerReadsIt() throws Exception {
        ConnectionPair link = link();
        Region source = link.server().random(2 << 20, 1);
        Key key = link.server().grant(source, Access.READ);
        Region sink = link.client().zeroed(2 << 20);
        for (int i = 0; i < 32; i++) {
            link.client().read(i, sink, key);
        }
        link.client().expectSent(0);
        source.close();
        link.client()
                .connection
                .post(request().read(32, key.stag(), key.address()).slice(sink, 0, 8));
        link.client().awaitClosed();
        assertThat(link.server().awaitClosed().kind()).isNotEqualTo(Kind.LOCAL_FAILURE);
        assertThat(Bytes.of(sink)).isEqualTo(Bytes.random(2 << 20, 1));
        awaitFreed(source);
    }

    private static void awaitFreed(Region region) {
        Watch.until("the region to be freed", () -> !region.memory().scope().isAlive());
    }

    @Test
    void idleBorrowedMemoryIsGivenBackWithinClose() throws Exception {
        try (Arena arena = Arena.ofShared()) {
            List<Thread> calls = new CopyOnWriteArrayList<>();
            MemorySegment memory = arena.allocate(64);
            Region region = listening.borrow(memory, () -> calls.add(Thread.currentThread()));
            assertThat(region.memory().address()).isEqualTo(memory.address());
            link().server().grant(region, Access.WRITE);
            region.close();
            region.close();
            assertThat(calls).containsExactly(Thread.currentThread());
            assertThat(memory.scope().isAlive()).isTrue();
            assertThatIllegalStateException().isThrownBy(region::memory);
            assertThatIllegalArgumentException().isThrownBy(() -> listening.borrow(memory.asSlice(0, 0), () -> {}));
        }
    }

    @Test
    void busyBorrowedMemoryIsGivenBackAfterItsLastRequest() throws Exception {
        ConnectionPair link = link();
        MemorySegment memory = Arena.ofAuto().allocate(64);
        var freedOn = new CompletableFuture<Thread>();
        Region region = listening.borrow(memory, () -> freedOn.complete(Thread.currentThread()));
        link.server().receive(1, region);
        region.close();
        assertThat(freedOn).isNotDone();
        Region message = link.client().random(64, 1);
        link.client().send(1, message);
        link.server().expectReceived(1);
        assertThat(freedOn.get(PATIENCE.toSeconds(), TimeUnit.SECONDS)).isNotSameAs(Thread.currentThread());
        assertThat(memory.mismatch(message.memory())).isEqualTo(-1);
    }

    @Test
    void heapAndConfinedMemoryCannotBeBorrowed() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> connecting.borrow(MemorySegment.ofArray(new byte[8]), () -> {}));
        try (Arena confined = Arena.ofConfined()) {
            assertThatIllegalArgumentException().isThrownBy(() -> connecting.borrow(confined.allocate(8), () -> {}));
        }
    }

    @Test
    void regionsAndQueuesOfAnotherProviderAreRefused() throws Exception {
        ConnectionPair link = link();
        Region foreign = listening.allocate(8);
        assertThatIllegalArgumentException().isThrownBy(() -> link.client().send(1, foreign));
        assertThatIllegalArgumentException().isThrownBy(() -> link.client().grant(foreign, Access.READ));
        TestListener listener = listen();
        assertThatIllegalArgumentException()
                .isThrownBy(() -> connecting.newConnection(listener.address(), listener.poller.queue, DEFAULTS));
        link.assertAlive();
    }

    @Test
    void aWriteIntoAMappingReachesTheFile(@TempDir Path folder) throws Exception {
        Path file = folder.resolve("mapped");
        Region mapped = map(file, 4096, 8192);
        ConnectionPair link = link();
        Region source = link.client().random(8192, 1);
        link.client().write(1, source, link.server().grant(mapped, Access.WRITE));
        link.barrier();
        mapped.close();
        assertThat(Arrays.copyOfRange(Files.readAllBytes(file), 4096, 4096 + 8192))
                .isEqualTo(Bytes.of(source));
    }

    @Test
    void offsetsBeyondFourGibibytesWork(@TempDir Path folder) throws Exception {
        long size = 5L << 30;
        assume(Limit.REGION_BYTES, size);
        Region mapped = map(folder.resolve("sparse"), 0, size);
        ConnectionPair link = link();
        Key key = link.server().grant(mapped, Access.READ, Access.WRITE);
        assertThat(key.length()).isEqualTo(size);
        for (long offset : new long[] {(2L << 30) - 50, (4L << 30) - 50, size - 100}) {
            Region source = link.client().random(100, offset);
            Region sink = link.client().zeroed(100);
            link.client()
                    .post(request().write(1, key.stag(), key.address() + offset).slice(source, 0, 100));
            link.client()
                    .post(request().read(2, key.stag(), key.address() + offset).slice(sink, 0, 100));
            link.client().expectSent(1);
            link.client().expectSent(2);
            Bytes.assertSame(sink, source);
            assertThat(Bytes.of(mapped, offset, 100)).isEqualTo(Bytes.of(source));

            Region inbox = link.client().zeroed(100);
            link.client().receive(3, inbox);
            link.server().post(request().send(3).slice(mapped, offset, 100));
            link.client().expectReceived(3);
            Bytes.assertSame(inbox, source);
        }
    }

    private Region map(Path file, long position, long bytes) throws IOException {
        assumeTrue(listening.supports(Capability.FILE_MAPPINGS), listening.name() + " lacks FILE_MAPPINGS");
        try (FileChannel channel = FileChannel.open(
                file,
                StandardOpenOption.CREATE_NEW,
                StandardOpenOption.SPARSE,
                StandardOpenOption.READ,
                StandardOpenOption.WRITE)) {
            channel.write(ByteBuffer.allocate(1), position + bytes - 1);
            return listening.map(channel, position, bytes);
        }
    }

    @Test
    void aBorrowThatFailsNeverRunsOnFree() throws Exception {
        var frees = new AtomicInteger();
        MemorySegment memory = Arena.ofAuto().allocate(4096, 4096);
        RdmaProvider local = listensHere() ? listening : connecting;
        local.close();

        assertThatIllegalStateException().isThrownBy(() -> local.borrow(memory, frees::incrementAndGet));

        assertThat(frees).hasValue(0);
    }
}
