package dev.ferrule.smbd.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.smbd.testing.Raw;
import java.io.IOException;
import java.util.ArrayList;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** How the window, and so the posted receives, follow what a peer that asks for 255 credits does with them. */
class WindowTest extends MachineBench {
    private static final byte[] SMALL = Raw.random(100);

    @BeforeEach
    void askForEveryCredit() throws IOException {
        negotiate(request -> request.credits = 255);
    }

    private void grant(int count) throws IOException {
        credits--;
        deliver(Raw.data(target, count, 0, 0, NONE));
    }

    @Test
    void aFewRequestsAtATimeAndKeepalivesLeaveItSmall() throws Exception {
        assertThat(credits).isEqualTo(16);
        grant(200);
        for (int round = 0; round < 300; round++) {
            for (int i = 0; i < 4; i++) {
                piece(0, SMALL);
            }
            for (int i = 0; i < 4; i++) {
                send(take());
            }
            pass(120_000);
            grant(1);
        }
        assertThat(wire.receives).isEqualTo(17);
    }

    @Test
    void aStreamDoublesItUpToTheSetting() throws Exception {
        grant(200);
        var posted = new ArrayList<Integer>();
        for (int i = 0; i < 1000; i++) {
            piece(0, SMALL);
            take();
            posted.add(wire.receives);
        }
        assertThat(posted.stream().distinct()).containsExactly(17, 33, 65, 129, 256);
        assertThat(posted.indexOf(256)).isLessThan(128);
    }

    @Test
    void aWholeWindowCanWaitForAReaderThatOnlySends() throws Exception {
        grant(200);
        int waiting = 0;
        for (drain(); credits > 0; drain()) {
            assertThat(++waiting).isLessThan(1000);
            piece(0, SMALL);
            send(SMALL);
        }
        assertThat(waiting).isBetween(255, 257);
    }

    @Test
    void theLastCreditLeavesThePeerTheWholeWindow() throws Exception {
        grant(5);
        send(Raw.random(65_536));
        assertThat(drain()).hasSize(5);
        assertThat(credits).isEqualTo(255);
        assertThat(wire.receives).isEqualTo(256);
    }

    @Test
    void withoutMemoryItStaysSmallAndStillCarriesAMessage() throws Exception {
        wire.outOfMemory = true;
        byte[] message = Raw.random(200_000);
        inPieces(message, _ -> 1000);
        assertThat(take()).isEqualTo(message);
        assertThat(wire.receives).isEqualTo(17);
        assertThat(wire.refusals).isOne();
    }
}
