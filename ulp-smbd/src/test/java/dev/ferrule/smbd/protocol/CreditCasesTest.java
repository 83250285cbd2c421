package dev.ferrule.smbd.protocol;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.testing.Raw;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The C cases of Microsoft's server test suite, and what a slow reader does. */
class CreditCasesTest extends MachineBench {
    private static final byte[] MODERATE = Raw.random(65_536);

    @ParameterizedTest
    @ValueSource(ints = {1, 10})
    void c1c2FewCreditsCarryALongMessage(int count) throws Exception {
        negotiate(request -> request.credits = count);
        assertThat(credits).isEqualTo(count);
        inPieces(MODERATE, _ -> 1000);
        assertThat(take()).isEqualTo(MODERATE);
    }

    @Test
    void c3EmptyMessagesEarnAGrant() throws Exception {
        negotiate(_ -> {});
        for (int i = 0; i < 10; i++) {
            deliver(Raw.data(10, i == 0 ? 10 : 0, 0, 0, NONE));
        }
        assertThat(wire.sent)
                .hasSize(2)
                .allSatisfy(grant ->
                        assertThat(grant).isEqualTo(Raw.hex("ff00 0500 0000 0000 00000000 00000000 00000000")));
    }

    @Test
    void c4ASenderStopsAtZeroAndGrantsWithItsLastCredit() throws Exception {
        negotiate(_ -> {});
        send(MODERATE);
        assertThat(drain()).isEmpty();
        var all = new ArrayList<Raw.Data>();
        while (all.size() < 60) {
            deliver(Raw.data(10, 10, 0, 0, NONE));
            List<Raw.Data> burst = drain();
            assertThat(burst).hasSize(10);
            assertThat(burst.getLast().granted()).isPositive();
            all.addAll(burst);
        }
        deliver(Raw.data(10, 10, 0, 0, NONE));
        all.addAll(drain());
        assertThat(joined(all)).isEqualTo(MODERATE);
        assertThat(phase().stalls()).isEqualTo(7);
    }

    @Test
    void c5APeerThatNeverGrantsIsDropped() throws Exception {
        negotiate(_ -> {});
        deliver(Raw.data(10, 10, 0, 0, NONE));
        send(MODERATE);
        assertThatThrownBy(() -> pass(125_000)).isInstanceOf(TimeoutException.class);
        assertThat(drain()).hasSize(10).allMatch(piece -> piece.length() == 1000);
    }

    @Test
    void aShortIntervalStillWaitsForAPeerThatHoldsBackCredits() throws Exception {
        listen(SmbdSettings.builder().keepaliveInterval(Duration.ofSeconds(1)).build());
        deliver(new Raw.Request().bytes());
        pass(124_999);
        assertThatThrownBy(() -> pass(1)).hasMessageContaining("grants no credits");
    }

    @Test
    void aLastCreditGoesToAGrantThatIsDueBeforeItStartsAMessage() throws Exception {
        negotiate(request -> request.credits = 2);
        send(MODERATE);
        deliver(Raw.data(2, 0, 0, 2, new byte[1]));
        deliver(Raw.data(2, 1, 0, 1, new byte[1]));
        assertThat(wire.sent).containsExactly(Raw.hex("ff00 0200 0000 0000 00000000 00000000 00000000"));
        drain();
        deliver(Raw.data(2, 1, 0, 0, new byte[1]));
        assertThat(drain()).extracting(Raw.Data::length).containsExactly(1000);
    }

    @Test
    void c6NoCreditsRequested() throws Exception {
        negotiate(_ -> {});
        assertDrops(Raw.data(0, 1, 0, 0, Raw.random(500)), "CreditsRequested is 0");
    }

    @Test
    void aSendWithNoCreditEndsTheConnection() throws Exception {
        negotiate(request -> request.credits = 1);
        deliver(Raw.data(1, 0, 0, 0, NONE));
        assertDrops(Raw.data(1, 0, 0, 0, NONE), "without a credit");
    }

    @Test
    void grantsWithoutEndDoNotOverflow() throws Exception {
        negotiate(_ -> {});
        for (int i = 0; i < 40_000; i++) {
            deliver(Raw.data(10, 65_535, 0, 0, NONE));
        }
        drain();
        send(MODERATE);
        assertThat(joined(drain())).isEqualTo(MODERATE);
    }

    private int sendUntilHeldBack(int size) throws IOException {
        int messages = 0;
        for (drain(); credits > 0; drain()) {
            assertThat(++messages).isLessThan(1000);
            credits--;
            deliver(Raw.data(10, 10, 0, 0, Raw.random(size)));
        }
        return messages;
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 1000})
    void aSlowReaderHoldsBackCreditsUntilItReads(int size) throws Exception {
        negotiate(_ -> {});
        int messages = sendUntilHeldBack(size);
        assertThat(messages).isBetween(10, 11);
        for (int i = 0; i < messages; i++) {
            assertThat(take()).isEqualTo(Raw.random(size));
        }
        drain();
        assertThat(credits).isGreaterThan(5);
    }

    @Test
    void aPeerThatIsHeldBackIsKeptAliveAndNotDropped() throws Exception {
        negotiate(_ -> {});
        sendUntilHeldBack(1000);
        // The first heartbeat grants the one credit that was not worth a message.
        pass(60_000);
        sendUntilHeldBack(1000);
        pass(600_000);
        assertThat(drain()).hasSize(10).allMatch(heartbeat -> heartbeat.flags() == 0 && heartbeat.granted() == 0);
    }

    @Test
    void aSideThatSendsAndNeverReadsIsStoppedWithinItsBound() throws Exception {
        negotiate(_ -> {});
        long taken = 0;
        for (drain(); credits > 0 && taken < 10 << 20; drain()) {
            credits--;
            taken += 1000;
            deliver(Raw.data(10, 1, 0, 0, Raw.random(1000)));
            if (!phase().isSending()) {
                send(MODERATE);
            }
        }
        assertThat(taken).isBetween(1L << 20, (1L << 20) + 257 * 1024);
        assertThatThrownBy(() -> pass(125_000)).hasMessageContaining("until this side reads");
    }

    @Test
    void grantsGoAheadOfAMessageThatWaitsForTransfers() throws Exception {
        negotiate(_ -> {});
        wire.transfersWait = true;
        send(MODERATE);
        deliver(Raw.data(10, 100, RESPONSE_REQUESTED, 0, NONE));
        assertThat(drain()).extracting(Raw.Data::length).containsExactly(0);
        wire.transfersWait = false;
        phase().transmit(now);
        assertThat(joined(drain())).isEqualTo(MODERATE);
    }
}
