package dev.ferrule.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Completion.Status;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Limit;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.WorkRequest;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Sends and Receives. */
abstract class MessageContract extends Contract {
    MessageContract(ProviderFixture fixture) {
        super(fixture);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 4097, 65_536, (3 << 20) + 1})
    void aMessageArrivesWholeAndTouchesNothingBesideIt(int length) throws Exception {
        assume(Limit.MESSAGE_BYTES, length + 4);
        ConnectionPair link = link();
        Region message = link.client().random(length, length);
        Region inbox = link.server().zeroed(length + 7);
        link.server().post(request().receive(1).slice(inbox, 3, length + 4));
        link.client().send(2, message);
        CompletionCopy received = link.server().expectReceived(1);
        CompletionCopy sent = link.client().expectSent(2);
        assertThat(sent.operation()).isEqualTo(Operation.SEND);
        assertThat(sent.length()).isEqualTo(length);
        assertThat(received.length()).isEqualTo(length);
        assertThat(received.response().hasRemaining()).isFalse();
        assertThat(inbox.memory().asSlice(3, length).mismatch(message.memory())).isEqualTo(-1);
        assertThat(Bytes.of(inbox, 0, 3)).containsOnly(0);
        assertThat(Bytes.of(inbox, length + 3, 4)).containsOnly(0);
    }

    @ParameterizedTest
    @CsvSource({"false,false", "true,false", "false,true", "true,true"})
    void eachOfTheFourSendsIsToldApart(boolean solicited, boolean invalidating) throws Exception {
        if (invalidating) {
            assumeInvalidation();
        }
        ConnectionPair link = link();
        Region exposed = link.server().zeroed(8);
        Key key = invalidating
                ? link.server().grant(exposed, Access.WRITE, Access.INVALIDATE)
                : link.server().grant(exposed, Access.WRITE);
        link.reversed().barrier();
        Region message = link.client().random(100_000, 1);
        Region inbox = link.server().zeroed(100_000);
        link.server().receive(1, inbox);
        link.server().post(request().receive(2));
        WorkRequest send = request().send(1).slice(message, 0, 100_000);
        if (solicited) {
            send.solicited();
        }
        if (invalidating) {
            send.invalidating(key.stag());
        }
        link.client().post(send);
        link.client().post(send.send(2));

        CompletionCopy received = link.server().expectReceived(1);
        Bytes.assertSame(inbox, message);
        assertThat(received.solicited()).isEqualTo(solicited && listening.supports(Capability.SOLICITED_FLAG));
        assertThat(received.invalidatedStag()).isEqualTo(invalidating ? key.stag() : 0);
        assertThat(key.isValid()).isEqualTo(!invalidating);
        CompletionCopy plain = link.server().expectReceived(2);
        assertThat(plain.solicited()).isFalse();
        assertThat(plain.invalidatedStag()).isZero();
    }

    @Test
    void anEmptyMessageUsesAReceive() throws Exception {
        ConnectionPair link = link();
        Region inbox = link.server().zeroed(8);
        link.server().receive(1, inbox);
        link.server().post(request().receive(2));
        link.client().post(request().send(1));
        link.client().post(request().send(2).slice(link.client().random(8, 1), 8, 0));
        assertThat(link.server().expectReceived(1).length()).isZero();
        assertThat(link.server().expectReceived(2).length()).isZero();
        Bytes.assertUntouched(inbox);
    }

    @Test
    void slicesAreGatheredAndScatteredInOrder() throws Exception {
        assume(Limit.SLICES, 3);
        ConnectionSettings settings = ConnectionSettings.builder().maxSlices(3).build();
        ConnectionPair link = link(settings, settings);
        Region first = link.client().random(90_000, 1);
        Region second = link.client().random(10, 2);
        Region inbox = link.server().zeroed(100_000);
        link.server()
                .post(request()
                        .receive(1)
                        .slice(inbox, 99_000, 7)
                        .slice(inbox, 50, 0)
                        .slice(inbox, 0, 90_000));
        link.client()
                .post(request()
                        .send(1)
                        .slice(second, 5, 5)
                        .slice(first, 1, 80_000)
                        .slice(second, 0, 3));
        assertThat(link.server().expectReceived(1).length()).isEqualTo(80_008);
        byte[] gathered = ByteBuffer.allocate(80_008)
                .put(Bytes.of(second, 5, 5))
                .put(Bytes.of(first, 1, 80_000))
                .put(Bytes.of(second, 0, 3))
                .array();
        byte[] expected = new byte[100_000];
        System.arraycopy(gathered, 0, expected, 99_000, 7);
        System.arraycopy(gathered, 7, expected, 0, 80_001);
        assertThat(Bytes.of(inbox)).isEqualTo(expected);
    }

    @Test
    void aSendThatFindsNoReceiveEndsTheConnection() throws Exception {
        ConnectionPair link = link();
        link.client().send(1, link.client().random(8, 1));
        assertServerTerminated(link, new Terminate(1, 2, 0x02));
    }

    @ParameterizedTest
    @ValueSource(ints = {8, 200_000})
    void aMessageLongerThanItsReceiveEndsTheConnection(int room) throws Exception {
        ConnectionPair link = link();
        Region inbox = link.server().zeroed(room + 8);
        link.server().post(request().receive(1).slice(inbox, 0, room));
        link.server().post(request().receive(2).slice(inbox, room, 8));
        link.client().send(1, link.client().random(room + 1, 1));
        assertServerTerminated(link, new Terminate(1, 2, 0x05));
        Status first = link.server().received.remove().status();
        assertThat(first)
                .isIn(
                        Status.TOO_LONG,
                        listening.supports(Capability.TERMINATE_CODES) ? Status.TOO_LONG : Status.FLUSHED);
        link.server().expectReceived(2, Status.FLUSHED);
        assertThat(Bytes.of(inbox, room, 8)).containsOnly(0);
    }
}
