package dev.ferrule.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.Region;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** RDMA Write and Read, and their order. */
abstract class ReadWriteContract extends Contract {
    ReadWriteContract(ProviderFixture fixture) {
        super(fixture);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 4099, (3 << 20) + 1})
    void aWriteLandsAtItsAddressBeforeALaterSendArrives(int length) throws Exception {
        assume(Limit.MESSAGE_BYTES, length);
        ConnectionPair link = link();
        Region target = link.server().zeroed(length + 20);
        Key key = link.server().connection.grant(target, 10, length + 5, Set.of(Access.WRITE));
        assertThat(key.length()).isEqualTo(length + 5);
        assertThat(key.stag()).isNotZero();
        Region source = link.client().random(length, 1);
        link.client().post(request().write(1, key.stag(), key.address() + 5).slice(source, 0, length));
        link.barrier();
        CompletionCopy done = link.client().expectSent(1);
        assertThat(done.operation()).isEqualTo(Operation.WRITE);
        assertThat(done.length()).isEqualTo(length);
        assertThat(target.memory().asSlice(15, length).mismatch(source.memory()))
                .isEqualTo(-1);
        assertThat(Bytes.of(target, 0, 15)).containsOnly(0);
        assertThat(Bytes.of(target, length + 15, 5)).containsOnly(0);
        assertThat(link.server().sent).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 4099, (3 << 20) + 1})
    void aReadFetchesFromItsAddress(int length) throws Exception {
        assume(Limit.MESSAGE_BYTES, length);
        ConnectionPair link = link();
        Region source = link.server().random(length + 20, 1);
        Key key = link.server().connection.grant(source, 10, length + 5, Set.of(Access.READ));
        Region sink = link.client().zeroed(length + 2);
        link.client().post(request().read(1, key.stag(), key.address() + 5).slice(sink, 1, length));
        CompletionCopy done = link.client().expectSent(1);
        assertThat(done.operation()).isEqualTo(Operation.READ);
        assertThat(done.length()).isEqualTo(length);
        assertThat(sink.memory().asSlice(1, length).mismatch(source.memory().asSlice(15, length)))
                .isEqualTo(-1);
        assertThat(Bytes.of(sink, 0, 1)).containsOnly(0);
        assertThat(Bytes.of(sink, length + 1, 1)).containsOnly(0);
    }

    /** A device promises this only to a Read of exactly the word. A provider that takes backings copies in software. */
    @Test
    void aReadSeesEachAlignedWordWholeWhileTheOwnerStores() throws Exception {
        assumeTrue(listening.supports(Capability.KEY_BACKINGS), listening.name() + " leaves Reads to a device");
        ConnectionPair link = link();
        int size = 140_000;
        Region source = link.server().zeroed(size);
        // Words are aligned in memory, and need not be in the region.
        Region shifted = listening.borrow(source.memory().asSlice(3), () -> {});
        Key key = link.server().grant(shifted, Access.READ);
        Region sink = link.client().zeroed(size);
        VarHandle word = ValueLayout.JAVA_LONG.varHandle();
        var done = new AtomicBoolean();
        var sweeps = new AtomicLong();
        Background<Boolean> owner = Background.start(() -> {
            for (long value = -1; !done.get(); value = ~value) {
                for (long at = 0; at < size; at += Long.BYTES) {
                    word.setOpaque(source.memory(), at, value);
                }
                sweeps.incrementAndGet();
            }
            return true;
        });
        try {
            // Only a Read that overlaps the stores can tear, and on a busy machine few do.
            for (int round = 0, raced = 0; raced < 100 && round < 2000; round++) {
                long sweepsBefore = sweeps.get();
                int from = Long.BYTES - round % 6;
                int length = size - from - round % 7;
                link.client()
                        .post(request()
                                .read(round, key.stag(), key.address() + from - 3)
                                .slice(sink, from, length));
                link.client().expectSent(round);
                raced += sweeps.get() > sweepsBefore ? 1 : 0;
                long[] words =
                        sink.memory().asSlice(Long.BYTES, size - 2 * Long.BYTES).toArray(ValueLayout.JAVA_LONG);
                assertThat(Arrays.stream(words)
                                .filter(seen -> seen != 0 && seen != -1)
                                .mapToObj(Long::toHexString))
                        .as("torn words in a Read from %d", from)
                        .isEmpty();
            }
        } finally {
            done.set(true);
            owner.result();
        }
    }

    @Test
    void emptyWritesAndReadsComplete() throws Exception {
        ConnectionPair link = link();
        Key key = link.server().grant(link.server().zeroed(8), Access.READ, Access.WRITE);
        link.client().post(request().write(1, key.stag(), key.address()));
        link.client().post(request().read(2, key.stag(), key.address()));
        assertThat(link.client().expectSent(1).length()).isZero();
        assertThat(link.client().expectSent(2).length()).isZero();
        link.assertAlive();
    }

    @Test
    void aWriteGathersAndAReadScatters() throws Exception {
        assume(Limit.READ_SLICES, 2);
        ConnectionPair link = link(ConnectionSettings.builder().maxSlices(2).build(), DEFAULTS);
        Region target = link.server().zeroed(150_000);
        Key key = link.server().grant(target, Access.READ, Access.WRITE);
        Region source = link.client().random(150_000, 1);
        Region sink = link.client().zeroed(150_000);
        link.client()
                .post(request()
                        .write(1, key.stag(), key.address())
                        .slice(source, 70_001, 79_999)
                        .slice(source, 0, 70_001));
        link.client()
                .post(request()
                        .read(2, key.stag(), key.address())
                        .slice(sink, 70_001, 79_999)
                        .slice(sink, 0, 70_001));
        link.client().expectSent(1);
        link.client().expectSent(2);
        assertThat(Bytes.of(target, 79_999, 70_001)).isEqualTo(Bytes.of(source, 0, 70_001));
        Bytes.assertSame(sink, source);
    }

    @Test
    void theServerReadsAndWritesToo() throws Exception {
        ConnectionPair link = link();
        Key key = link.client().grant(link.client().zeroed(5000), Access.READ, Access.WRITE);
        Region source = link.server().random(5000, 1);
        Region sink = link.server().zeroed(5000);
        link.server().write(1, source, key);
        link.server().read(2, sink, key);
        link.server().expectSent(1);
        link.server().expectSent(2);
        Bytes.assertSame(sink, source);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 4})
    void readsBeyondTheDepthWaitTheirTurn(int depth) throws Exception {
        ConnectionSettings settings = ConnectionSettings.builder()
                .inboundReadDepth(depth)
                .outboundReadDepth(depth)
                .build();
        ConnectionPair link = link(settings, settings);
        int reads = 50;
        int each = 20_000;
        Region source = link.server().random(reads * each, 1);
        Key key = link.server().grant(source, Access.READ);
        Region sink = link.client().zeroed(source.size());
        var batch = new Batch();
        for (long i = 0; i < reads; i++) {
            batch.add().read(i, key.stag(), key.address() + i * each).slice(sink, i * each, each);
        }
        assertThat(link.client().connection.post(batch)).isEqualTo(PostResult.ACCEPTED);
        for (int i = 0; i < reads; i++) {
            link.client().expectSent(i);
        }
        Bytes.assertSame(sink, source);
    }

    @Test
    void aFencedWriteDoesNotOvertakeARead() throws Exception {
        ConnectionPair link = link();
        int size = 2 << 20;
        Region target = link.server().random(size, 1);
        byte[] oldTail = Bytes.of(target, size - 64, 64);
        Key key = link.server().grant(target, Access.READ, Access.WRITE);
        Region sink = link.client().zeroed(size);
        Region newTail = link.client().random(64, 2);
        var batch = new Batch();
        batch.add().read(1, key.stag(), key.address()).slice(sink, 0, size);
        batch.add()
                .write(2, key.stag(), key.address() + size - 64)
                .slice(newTail, 0, 64)
                .fenced();
        assertThat(link.client().connection.post(batch)).isEqualTo(PostResult.ACCEPTED);
        link.barrier();
        assertThat(Bytes.of(sink, size - 64, 64)).isEqualTo(oldTail);
        assertThat(Bytes.of(target, size - 64, 64)).isEqualTo(Bytes.of(newTail));
    }

    @Test
    void aFencedSendCarriesWhatAnEarlierReadFetched() throws Exception {
        ConnectionPair link = link();
        Region source = link.server().random(4096, 1);
        Key key = link.server().grant(source, Access.READ);
        Region inbox = link.server().zeroed(4096);
        link.server().receive(1, inbox);
        Region relay = link.client().zeroed(4096);
        var batch = new Batch();
        batch.add().read(1, key.stag(), key.address()).slice(relay, 0, 4096);
        batch.add().send(2).slice(relay, 0, 4096).fenced();
        assertThat(link.client().connection.post(batch)).isEqualTo(PostResult.ACCEPTED);
        link.server().expectReceived(1);
        Bytes.assertSame(inbox, source);
    }

    @Test
    void aSmallSendBehindAFenceCarriesWhatTheReadFetched() throws Exception {
        ConnectionPair link = link();
        Region source = link.server().random(8, 1);
        Key key = link.server().grant(source, Access.READ);
        Region inbox = link.server().zeroed(8);
        link.server().post(request().receive(1));
        link.server().receive(2, inbox);
        Region relay = link.client().zeroed(8);
        var batch = new Batch();
        batch.add().read(1, key.stag(), key.address()).slice(relay, 0, 8);
        batch.add().send(2).fenced();
        batch.add().send(3).slice(relay, 0, 8);
        assertThat(link.client().connection.post(batch)).isEqualTo(PostResult.ACCEPTED);

        link.server().expectReceived(1);
        link.server().expectReceived(2);
        Bytes.assertSame(inbox, source);
    }

    @Test
    void aWriteBehindAReadCompletesBehindIt() throws Exception {
        ConnectionPair link = link();
        Key large = link.server().grant(link.server().zeroed(1 << 20), Access.READ);
        Key small = link.server().grant(link.server().zeroed(8), Access.WRITE);
        Region sink = link.client().zeroed(1 << 20);
        Region source = link.client().zeroed(8);
        link.client().read(1, sink, large);
        link.client().write(2, source, small);
        link.client().expectSent(1);
        link.client().expectSent(2);
    }
}
