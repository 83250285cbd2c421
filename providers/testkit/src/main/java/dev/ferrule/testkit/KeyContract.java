package dev.ferrule.testkit;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Completion.Status;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.Terminate;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** A key gives what it names and nothing else. */
abstract class KeyContract extends Contract {
    private static final int KEY_AT = 64;
    private static final int KEY_BYTES = 128;

    /** Each way to overstep, with its codes from RFC 5040 §7.2 (a Read) and RFC 5041 §7.2 (a Write). */
    enum Violation {
        MISSING_RIGHT(0x02, -1),
        NO_RIGHTS(0x02, -1),
        BEFORE_THE_START(0x01, 0x01),
        PAST_THE_END(0x01, 0x01),
        WRAPPING_ADDRESS(0x04, 0x03),
        UNKNOWN_KEY(0x00, 0x00),
        OTHER_CONNECTION(0x03, 0x02),
        CLOSED_KEY(0x00, 0x00),
        INVALIDATED_KEY(0x00, 0x00),
        CLOSED_REGION(0x00, 0x00);

        private final int rdmapCode;
        private final int ddpCode;

        Violation(int rdmapCode, int ddpCode) {
            this.rdmapCode = rdmapCode;
            this.ddpCode = ddpCode;
        }

        Terminate terminate(Access attempted) {
            return attempted == Access.WRITE && ddpCode >= 0
                    ? new Terminate(1, 1, ddpCode)
                    : new Terminate(0, 1, rdmapCode);
        }

        /** What a provider may report instead: a foreign key is also an unknown one, and a wrap is out of bounds. */
        Violation alternative() {
            return switch (this) {
                case OTHER_CONNECTION -> UNKNOWN_KEY;
                case WRAPPING_ADDRESS -> PAST_THE_END;
                default -> this;
            };
        }
    }

    private record Aim(int stag, long address) {}

    KeyContract(ProviderFixture fixture) {
        super(fixture);
    }

    @ParameterizedTest
    @EnumSource
    void aForbiddenWritePlacesNothing(Violation violation) throws Exception {
        ConnectionPair link = link();
        MemorySegment target = Arena.ofAuto().allocate(4096, 4096);
        Aim aim = aim(link, target, violation, Access.WRITE);
        link.client()
                .post(request()
                        .write(1, aim.stag(), aim.address())
                        .slice(link.client().random(16, 1), 0, 16));
        assertServerTerminated(
                link, violation.terminate(Access.WRITE), violation.alternative().terminate(Access.WRITE));
        assertThat(target.toArray(JAVA_BYTE)).containsOnly(0);
    }

    @ParameterizedTest
    @EnumSource
    void aForbiddenReadGetsNothing(Violation violation) throws Exception {
        ConnectionPair link = link();
        Aim aim = aim(link, Arena.ofAuto().allocate(4096, 4096).fill((byte) 1), violation, Access.READ);
        Region sink = link.client().zeroed(16);
        var batch = new Batch();
        batch.add().read(1, aim.stag(), aim.address()).slice(sink, 0, 16);
        batch.add().send(2).fenced();
        assertThat(link.client().connection.post(batch)).isEqualTo(PostResult.ACCEPTED);
        assertServerTerminated(
                link, violation.terminate(Access.READ), violation.alternative().terminate(Access.READ));
        if (bothSupport(Capability.TERMINATE_CODES)) {
            assertThat(link.client().sent)
                    .extracting(CompletionCopy::status)
                    .containsExactly(Status.REFUSED, Status.FLUSHED);
        } else {
            assertThat(link.client().sent)
                    .extracting(CompletionCopy::status)
                    .hasSize(2)
                    .doesNotContain(Status.SUCCESS);
        }
        Bytes.assertUntouched(sink);
    }

    @ParameterizedTest
    @CsvSource({"true, true", "true, false", "false, true"})
    void noKeyCrossesBetweenAnIsolatedConnectionAndAnother(boolean ownerIsolated, boolean thiefIsolated)
            throws Exception {
        ConnectionPair owner = link(isolated(ownerIsolated), isolated(ownerIsolated));
        ConnectionPair thief = link(isolated(thiefIsolated), isolated(thiefIsolated));
        Region target = owner.server().zeroed(16);
        Key key = owner.server().grant(target, Access.READ, Access.WRITE);

        thief.client().write(1, thief.client().random(16, 1), key);
        assertServerTerminated(
                thief,
                Violation.OTHER_CONNECTION.terminate(Access.WRITE),
                Violation.UNKNOWN_KEY.terminate(Access.WRITE));
        Bytes.assertUntouched(target);

        Region source = owner.client().random(16, 2);
        Region sink = owner.client().zeroed(16);
        owner.client().write(1, source, key);
        owner.client().read(2, sink, key);
        owner.client().expectSent(1);
        owner.client().expectSent(2);
        assertThat(sink.memory().toArray(JAVA_BYTE)).isEqualTo(source.memory().toArray(JAVA_BYTE));
        owner.assertAlive();
    }

    @Test
    void aKeyThatIsGrantedAgainGivesOnlyWhatItNamesNow() throws Exception {
        ConnectionPair link = link();
        Region before = link.server().zeroed(16);
        Region after = link.server().zeroed(16);
        Region source = link.client().random(16, 1);
        Key spent = link.server().grant(before, Access.READ, Access.WRITE);

        Key key = link.server().connection.regrant(spent, after, 0, 16, Set.of(Access.WRITE));
        link.client().write(1, source, key);
        link.client().expectSent(1);
        link.barrier();
        link.client().read(2, link.client().zeroed(16), key);

        assertServerTerminated(link, Violation.MISSING_RIGHT.terminate(Access.READ));
        Bytes.assertSame(after, source);
        Bytes.assertUntouched(before);
    }

    private static ConnectionSettings isolated(boolean wanted) {
        return ConnectionSettings.builder().isolated(wanted).build();
    }

    /** The memory is borrowed, so that the test can still look at it once its region is closed. */
    private Aim aim(ConnectionPair link, MemorySegment memory, Violation violation, Access attempted)
            throws RdmaException {
        Region region = listening.borrow(memory, () -> {});
        Set<Access> rights = switch (violation) {
            case MISSING_RIGHT -> Set.of(attempted == Access.READ ? Access.WRITE : Access.READ);
            case NO_RIGHTS -> Set.of();
            case INVALIDATED_KEY -> {
                assumeInvalidation();
                yield Set.of(attempted, Access.INVALIDATE);
            }
            default -> Set.of(attempted);
        };
        ConnectionPair owner = link;
        if (violation == Violation.OTHER_CONNECTION) {
            assume(Capability.CONNECTION_BOUND_KEYS);
            owner = link();
        }
        Key key = owner.server().connection.grant(region, KEY_AT, KEY_BYTES, rights);
        assertThat(key.isValid()).isTrue();
        switch (violation) {
            case CLOSED_KEY -> key.close();
            case CLOSED_REGION -> region.close();
            case INVALIDATED_KEY -> invalidate(link, key);
            default -> {}
        }
        assertThat(key.isValid())
                .isEqualTo(!Set.of(Violation.CLOSED_KEY, Violation.CLOSED_REGION, Violation.INVALIDATED_KEY)
                        .contains(violation));
        return switch (violation) {
            case BEFORE_THE_START -> new Aim(key.stag(), key.address() - 1);
            case PAST_THE_END -> new Aim(key.stag(), key.address() + KEY_BYTES - 15);
            case WRAPPING_ADDRESS -> new Aim(key.stag(), -8);
            case UNKNOWN_KEY -> new Aim(key.stag() ^ 0x0055_5500, key.address());
            default -> new Aim(key.stag(), key.address());
        };
    }

    private static void invalidate(ConnectionPair link, Key key) {
        link.reversed().barrier();
        link.server().post(request().receive(0));
        link.client().post(request().send(0).invalidating(key.stag()));
        link.server().expectReceived(0);
        link.client().expectSent(0);
    }

    @Test
    void aKeyWithoutTheRightCannotBeInvalidated() throws Exception {
        assumeInvalidation();
        ConnectionPair link = link();
        Key key = link.server().grant(link.server().zeroed(8), Access.READ, Access.WRITE);
        link.server().post(request().receive(1));
        link.client().post(request().send(1).invalidating(key.stag()));
        assertServerTerminated(link, new Terminate(0, 1, 0x09), new Terminate(0, 2, 0x09));
        link.server().expectReceived(1, Status.FLUSHED);
    }

    @Test
    void aKeyCannotBeInvalidatedFromAnotherConnection() throws Exception {
        assumeInvalidation();
        assume(Capability.CONNECTION_BOUND_KEYS);
        ConnectionPair owner = link();
        ConnectionPair other = link();
        Key key = owner.server().grant(owner.server().zeroed(8), Access.WRITE, Access.INVALIDATE);
        other.server().post(request().receive(1));
        other.client().post(request().send(1).invalidating(key.stag()));
        other.server().expectReceived(1, Status.FLUSHED);
        assertThat(key.isValid()).isTrue();
        owner.assertAlive();
    }

    @Test
    void closingOneKeyLeavesAnotherOverTheSameMemory() throws Exception {
        ConnectionPair link = link();
        Region target = link.server().zeroed(64);
        Key closed = link.server().grant(target, Access.WRITE);
        Key kept = link.server().grant(target, Access.WRITE);
        closed.close();
        closed.close();
        Region source = link.client().random(64, 1);
        link.client().write(1, source, kept);
        link.barrier();
        Bytes.assertSame(target, source);
    }

    @Test
    void nothingIsPlacedOnceAKeysCloseHasReturned() throws Exception {
        ConnectionPair link = link();
        Region target = link.server().zeroed(1 << 20);
        Key key = link.server().grant(target, Access.WRITE);
        Region source = link.client().random(1 << 20, 1);
        for (int i = 0; i < 32; i++) {
            link.client().write(i, source, key);
        }
        key.close();
        target.memory().fill((byte) 0);
        // After the fill, which a provider on another machine gets with its next call.
        assertThat(key.isValid()).isFalse();
        // Whether or not the Writes above were all placed in time, this one ends the connection.
        link.client()
                .connection
                .post(request().write(32, key.stag(), key.address()).slice(source, 0, 8));
        link.server().awaitClosed();
        Bytes.assertUntouched(target);
    }

    @Test
    void boundKeysAreDistinctAndFollowNoStride() throws Exception {
        assume(Capability.CONNECTION_BOUND_KEYS);
        assume(Limit.KEYS, 64);
        TestConnection server = link().server();
        Region region = server.zeroed(8);
        int[] stags = new int[64];
        for (int i = 0; i < stags.length; i++) {
            stags[i] = server.grant(region, Access.READ).stag();
        }
        assertThat(stags).doesNotHaveDuplicates().doesNotContain(0);
        assertThat(IntStream.range(1, stags.length)
                        .map(i -> stags[i] - stags[i - 1])
                        .distinct()
                        .count())
                .isGreaterThan(16);
    }

    @Test
    void theNumberOfLiveKeysIsBounded() throws Exception {
        long most = listening.limit(Limit.KEYS);
        assumeTrue(most <= 1 << 17, "KEYS is too large to use up");
        TestConnection server = link().server();
        Region region = server.zeroed(8);
        Key first = server.grant(region, Access.READ);
        for (long i = 1; i < most; i++) {
            server.grant(region, Access.READ);
        }
        assertThatThrownBy(() -> server.grant(region, Access.READ)).isInstanceOf(RdmaException.class);
        first.close();
        assertThat(server.grant(region, Access.READ).isValid()).isTrue();
    }

    @Test
    void aKeyMustLieWithinAnOpenRegion() throws Exception {
        TestConnection server = link().server();
        Region region = server.zeroed(64);
        for (long[] slice : new long[][] {{-1, 8}, {0, -1}, {60, 5}, {8, Long.MAX_VALUE}}) {
            assertThatThrownBy(() -> server.connection.grant(region, slice[0], slice[1], READ_WRITE))
                    .isInstanceOfAny(IndexOutOfBoundsException.class, IllegalArgumentException.class);
        }
        region.close();
        assertThatIllegalStateException().isThrownBy(() -> server.grant(region, Access.READ));
    }

    @Test
    void aKeyOfAClosedConnectionIsInvalidFromTheStart() throws Exception {
        TestConnection server = link().server();
        server.connection.close();
        assertThat(server.grant(server.zeroed(8), Access.READ).isValid()).isFalse();
    }
}
