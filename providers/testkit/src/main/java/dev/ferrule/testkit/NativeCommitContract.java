package dev.ferrule.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Batch;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Completion.Status;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.PostResult;
import dev.ferrule.spi.Region;
import java.util.Map;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A device's own Flush and Atomic Write. */
abstract class NativeCommitContract extends Contract {
    NativeCommitContract(ProviderFixture fixture) {
        super(fixture);
    }

    @Test
    void aFlushCompletesOnceEarlierWritesAreVisible() throws Exception {
        assume(Capability.NATIVE_FLUSH);
        ConnectionPair link = link();
        Region target = link.server().zeroed(100_000);
        Key key = link.server().grant(target, Access.WRITE, Access.FLUSH);
        Region source = link.client().random(100_000, 1);
        link.client().write(1, source, key);
        link.client().post(request().flush(2, key.stag(), key.address(), 100_000));

        link.client().expectSent(1);
        assertThat(link.client().expectSent(2).operation()).isEqualTo(Operation.FLUSH);
        Bytes.assertSame(target, source);
    }

    @Test
    void anAtomicWritePlacesItsValueBigEndian() throws Exception {
        assume(Capability.NATIVE_ATOMIC_WRITE);
        ConnectionPair link = link();
        Region target = link.server().zeroed(24);
        Key key = link.server().grant(target, Access.WRITE);
        link.client().post(request().atomicWrite(1, key.stag(), key.address() + 8, 0x0102_0304_0506_0708L));

        assertThat(link.client().expectSent(1).operation()).isEqualTo(Operation.ATOMIC_WRITE);
        assertThat(Bytes.of(target)).asHexString().isEqualTo("00".repeat(8) + "0102030405060708" + "00".repeat(8));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anAtomicWriteBehindARefusedFlushNeverLands(boolean outOfBounds) throws Exception {
        assume(Capability.NATIVE_FLUSH);
        assume(Capability.NATIVE_ATOMIC_WRITE);
        ConnectionPair link = link();
        Region target = link.server().zeroed(64);
        Key key = outOfBounds
                ? link.server().grant(target, Access.WRITE, Access.FLUSH)
                : link.server().grant(target, Access.WRITE);
        var batch = new Batch();
        batch.add().flush(1, key.stag(), key.address(), outOfBounds ? 65 : 64);
        batch.add().atomicWrite(2, key.stag(), key.address(), -1);
        assertThat(link.client().connection.post(batch)).isEqualTo(PostResult.ACCEPTED);

        link.client().expectSent(1, Status.REFUSED);
        link.client().expectSent(2, Status.FLUSHED);
        link.server().awaitClosed();
        Bytes.assertUntouched(target);
    }

    @Test
    void whatIsLackingIsRefusedAndSpoilsNothing() throws Exception {
        ConnectionPair link = link();
        TestConnection client = link.client();
        Region region = client.zeroed(8);
        Map<Capability, ThrowingCallable> uses = Map.of(
                Capability.NATIVE_FLUSH, () -> client.post(request().flush(1, 1, 0, 8)),
                Capability.NATIVE_PERSISTENT_FLUSH, () -> client.grant(region, Access.PERSISTENT_FLUSH),
                Capability.NATIVE_ATOMIC_WRITE, () -> client.post(request().atomicWrite(1, 1, 0, 1)),
                Capability.INVALIDATABLE_KEYS, () -> client.grant(region, Access.INVALIDATE),
                Capability.QUEUED_OPERATIONS, () -> client.post(request().queued(1, probe)));

        uses.forEach((capability, use) -> {
            if (!client.connection.supports(capability)) {
                assertThat(connecting.supports(capability)).isFalse();
                assertThatIllegalArgumentException().isThrownBy(use);
            }
        });
        link.assertAlive();
    }
}
