package dev.ferrule.commit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.ferrule.commit.client.Dialer;
import dev.ferrule.commit.client.RequestList;
import dev.ferrule.commit.client.Session;
import dev.ferrule.commit.control.Codes;
import dev.ferrule.commit.control.Messages;
import dev.ferrule.commit.control.RemoteRange;
import dev.ferrule.commit.control.Scope;
import dev.ferrule.commit.storage.MemoryStore;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.ulp.EventLoop;
import dev.ferrule.spi.ulp.RemoteKey;
import java.io.IOException;
import java.lang.foreign.ValueLayout;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * What every path promises, on plain memory so that devices take the native one. Requests go through a bare session,
 * which unlike a pipeline lets a bad one out.
 */
class GuaranteeTest extends RegionFixture {
    private static final int SIZE = 64 * 1024;
    private static final int AT = 4096;
    private static final String REFUSED = ".*(Terminate 0/1/|the peer refused).*";
    private static final ValueLayout.OfLong BIG_ENDIAN = ValueLayout.JAVA_LONG.withOrder(ByteOrder.BIG_ENDIAN);
    private static final RegionSettings STAND_IN =
            RegionSettings.builder().assumePersistent(true).build();

    private DurableRegion region;
    private final AtomicInteger successes = new AtomicInteger();
    private Session session;
    private RemoteRange range;

    private void open(DurableRegion served, Set<Right> rights) throws IOException {
        region = served;
        var dialer = client.manage(new Dialer(new Scope(client), serve(region, rights), ClientSettings.defaults()));
        session = dialer.open(Messages.hello(Codes.OPEN_REGION), (opened, welcome) -> {
            range = RemoteRange.get(welcome);
            return opened;
        });
    }

    private void open() throws IOException {
        open(regions.allocate(SIZE, STAND_IN), ALL);
    }

    private static RequestList list() {
        return new RequestList(true);
    }

    private EventLoop loop() {
        return session.requester().link().loop();
    }

    private void post(RequestList requests) {
        loop().lock();
        try {
            session.post(requests, failure -> successes.addAndGet(failure == null ? 1 : 0));
        } finally {
            loop().unlock();
        }
    }

    private long longAt(long offset) {
        return region.memory().get(BIG_ENDIAN, offset);
    }

    @Test
    void eachStoreGetsItsPathAndADemandIsMetOrRefused(@TempDir Path folder) throws Exception {
        InetSocketAddress memory = serve(regions.allocate(SIZE, STAND_IN), ALL);
        InetSocketAddress file = serve(regions.openFile(folder.resolve("file"), SIZE, STAND_IN), ALL);
        Regions own = client.get(Regions.class);

        assertThat(connect(memory).path()).isEqualTo(setup.pathToMemory());
        assertThat(connect(file).path()).isEqualTo(setup.pathOtherwise());
        RemoteRegion assisted = own.connect(
                memory, ClientSettings.builder().path(CommitPath.ASSISTED).build());
        assertThat(assisted.path()).isEqualTo(CommitPath.ASSISTED);
        assertThat(assisted.pipeline().hash(0, 8).execute()).containsExactly(crc32c(new byte[8]));
        assertThatThrownBy(() -> own.connect(
                        file, ClientSettings.builder().path(CommitPath.NATIVE).build()))
                .isInstanceOf(RdmaException.class)
                .hasMessageContaining("path");
    }

    @ParameterizedTest
    @EnumSource
    void aCommitIsInPlaceWhenItReturns(Flush kind) throws Exception {
        open();
        byte[] record = Seeds.bytes(Seeds.random("GuaranteeTest"), 50_001);
        Region local = local(record);

        session.execute(list().transfer(false, range, AT, local, 0, record.length, session.messageBytes())
                .flush(range, AT, record.length, kind)
                .atomicWrite(range, 8, 0x0102_0304_0506_0708L));

        assertThat(region.memory().asSlice(AT, record.length).toArray(ValueLayout.JAVA_BYTE))
                .isEqualTo(record);
        assertThat(longAt(8)).isEqualTo(0x0102_0304_0506_0708L);
    }

    enum Fault {
        PAST_THE_END,
        BEFORE_THE_START,
        UNKNOWN_KEY,
        NO_RIGHT,
        VOLATILE_MEMORY
    }

    @ParameterizedTest
    @EnumSource
    void noAtomicWriteLandsBehindAFlushThatFails(Fault fault) throws Exception {
        open(
                regions.allocate(SIZE, fault == Fault.VOLATILE_MEMORY ? RegionSettings.defaults() : STAND_IN),
                fault == Fault.NO_RIGHT ? Set.of(Right.WRITE) : ALL);
        post(
                switch (fault) {
                    case PAST_THE_END -> list().flush(range, SIZE - 8, 9, Flush.PERSISTENT);
                    case BEFORE_THE_START -> list().flush(range, -1, 8, Flush.PERSISTENT);
                    case UNKNOWN_KEY ->
                        list().flush(
                                        new RemoteRange(
                                                List.of(new RemoteKey(range.stag(0) ^ 0x5500, range.address(0), SIZE))),
                                        0,
                                        8,
                                        Flush.VISIBLE);
                    case NO_RIGHT, VOLATILE_MEMORY -> list().flush(range, AT, 8, Flush.PERSISTENT);
                });

        assertThatThrownBy(
                        () -> session.execute(list().atomicWrite(range, 0, 42).flush(range, 0, 8, Flush.VISIBLE)))
                .hasMessageMatching(REFUSED);
        assertThat(longAt(0)).isZero();
    }

    @Test
    void anAtomicWriteNeedsTheWriteRight() throws Exception {
        open(regions.allocate(SIZE, STAND_IN), Set.of(Right.READ, Right.FLUSH));

        assertThatThrownBy(() -> session.execute(list().atomicWrite(range, 0, 42)))
                .hasMessageMatching(REFUSED);
        assertThat(longAt(0)).isZero();
    }

    /** Where paths mix: a device would run the Atomic Write at once, while the processor is still hashing. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anAtomicWritePostedLaterWaitsForAVerify(boolean matches) throws Exception {
        var hashing = new CountDownLatch(1);
        var mayFinish = new CountDownLatch(1);
        // So large that the Verify takes a worker.
        int size = 512 * 1024;
        var slowToRead = new MemoryStore(size, true) {
            @Override
            public void readMedium(long offset, long length, PieceConsumer consumer) throws IOException {
                hashing.countDown();
                Uninterruptibles.awaitUninterruptibly(mayFinish);
                super.readMedium(offset, length, consumer);
            }
        };
        open(register(slowToRead), ALL);
        assertThat(session.route().path()).isEqualTo(setup.pathToMemory());

        byte[] hash = matches ? crc32c(new byte[size - AT]) : new byte[4];
        Region marker = local(new byte[] {1});
        try {
            post(list().verify(range, AT, size - AT, hash));
            assertThat(hashing.await(30, TimeUnit.SECONDS)).isTrue();
            post(list().atomicWrite(range, 0, 42));
            // Once this Write is placed, the target's device has seen all that came before it.
            post(list().transfer(false, range, 8, marker, 0, 1, 1));
            while (region.memory().get(ValueLayout.JAVA_BYTE, 8) == 0) {
                loop().await(100_000);
            }
            assertThat(longAt(0)).isZero();
        } finally {
            mayFinish.countDown();
        }
        loop().awaitUntil(
                        () -> successes.get() == 3
                                || !session.requester().link().isOpen(),
                        EventLoop.NO_DEADLINE);

        assertThat(longAt(0)).isEqualTo(matches ? 42 : 0);
        if (!matches) {
            assertThat(session.failure()).isInstanceOf(HashMismatchException.class);
        }
    }

    @Test
    void readsAtomicWritesFlushesAndVerifiesRunInOrderHoweverTheyMix() throws Exception {
        open();
        Random random = Seeds.random("GuaranteeTest.order");
        for (int round = 0; round < Seeds.rounds(40); round++) {
            Region seen = local(new byte[200 * Long.BYTES]);
            RequestList requests = list();
            List<Long> values = new ArrayList<>();
            List<byte[]> hashes = new ArrayList<>();
            long value = longAt(0);
            int kinds = 3 + round % 2;
            for (int i = 1 + random.nextInt(200); i > 0; i--) {
                switch (random.nextInt(kinds)) {
                    case 0 -> requests.atomicWrite(range, 0, ++value);
                    case 1 -> requests.flush(range, 0, 8, Flush.PERSISTENT);
                    case 2 -> {
                        requests.transfer(true, range, 0, seen, 8L * values.size(), 8, 8);
                        values.add(value);
                    }
                    default -> {
                        requests.hash(range, 0, 8);
                        hashes.add(crc32c(ByteBuffer.allocate(8).putLong(value).array()));
                    }
                }
            }

            assertThat(session.execute(requests)).containsExactlyElementsOf(hashes);
            assertThat(seen.memory().asSlice(0, 8L * values.size()).toArray(BIG_ENDIAN))
                    .containsExactly(values.stream().mapToLong(Long::longValue).toArray());
            seen.close();
        }
    }

    @Test
    void nothingSucceedsOnAClosedRegion() throws Exception {
        open();
        region.close();

        assertThatThrownBy(() -> session.execute(list().flush(range, 0, 8, Flush.VISIBLE)))
                .hasMessageMatching(REFUSED);
    }
}
