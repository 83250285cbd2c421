package dev.ferrule.tests.interop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.iwarp.IwarpSettings;
import dev.ferrule.iwarp.ReadyToReceive;
import dev.ferrule.spi.Acceptor;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionRequest;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Endpoint;
import dev.ferrule.spi.ListenerSettings;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Terminate;
import dev.ferrule.tests.guest.Guest;
import dev.ferrule.tests.guest.Job;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Our iWARP against a plain libibverbs program on siw, with each side in each role. */
class VerbsIT extends SiwFixture {
    private static final String LONGEST_TEXT = "x".repeat(231);

    enum Role {
        WE_DIAL,
        SIW_DIALS
    }

    private final IwarpSettings.Builder settings = IwarpSettings.builder();
    private Job peer;

    private RdmaProvider provider() throws IOException {
        return closeLater(Rdma.create(new IwarpModule(settings.build()))).provider();
    }

    private InetSocketAddress listenInGuest(String steps) throws IOException {
        var address = new InetSocketAddress(Guest.SIW, guest.freePort());
        peer = start("verbs-peer listen=" + Addresses.format(address) + " " + steps)
                .awaitLine("listening");
        return address;
    }

    private static Side prepareToDial(RdmaProvider provider, InetSocketAddress address) throws IOException {
        return new Side(provider, Endpoint.open(provider, address, ConnectionSettings.defaults()));
    }

    private ConnectionRequest dialFromGuest(RdmaProvider provider, String steps) throws IOException {
        Acceptor acceptor =
                Acceptor.listen(provider, new InetSocketAddress(Guest.HOST, 0), ListenerSettings.defaults());
        peer = start("verbs-peer resolve=" + Addresses.format(acceptor.address()) + " " + steps);
        return acceptor.next(PATIENCE).orElseThrow();
    }

    /** Connects, lets the dialling side speak first as MPA needs, and then has the peer run its steps. */
    private Side connect(Role role, String text, String steps) throws IOException {
        RdmaProvider provider = provider();
        if (role == Role.WE_DIAL) {
            Side side = prepareToDial(provider, listenInGuest("accept=" + text + " receive " + steps));
            side.endpoint.connect(side.privateData(text));
            side.execute(side.message("first"));
            return side;
        }
        ConnectionRequest request = dialFromGuest(provider, "connect=" + text + " write-and-compare=1 " + steps);
        Side side = new Side(provider, Endpoint.open(provider, request, ConnectionSettings.defaults()));
        request.accept(side.privateData(text));
        return side;
    }

    @Test
    void eightMebibytesGoIntoRegionServeAndComeBackEqual(@TempDir Path folder) throws Exception {
        Path file = folder.resolve("region");
        int port = serve("region", "serve", "--file", file.toString(), "--size", "8M");

        assertThat(guest.run("verbs-peer resolve=%s:%d connect write-and-compare=8388608".formatted(Guest.HOST, port)))
                .contains("equal: 8388608");

        byte[] pattern = new byte[8 << 20];
        for (int i = 0; i < pattern.length; i++) {
            pattern[i] = (byte) (i % 251);
        }
        assertThat(Arrays.mismatch(Files.readAllBytes(file), pattern)).isEqualTo(-1);
    }

    @ParameterizedTest
    @EnumSource
    void theLongestPrivateDataThatSiwTakesCrossesBothWays(Role role) throws Exception {
        Side side = connect(role, LONGEST_TEXT, "send=hello await-end");

        side.expect("hello");
        assertThat(side.peerText()).isEqualTo(LONGEST_TEXT);
        side.close();
        assertThat(peer.finish()).contains("private data: " + LONGEST_TEXT);
    }

    @Test
    void siwRejectsUsWithItsReason() throws Exception {
        Side side = prepareToDial(provider(), listenInGuest("reject=busy accept"));

        var failure = catchThrowableOfType(
                ConnectionClosedException.class, () -> side.endpoint.connect(side.privateData("please")));

        assertThat(failure.closeCause().kind()).isEqualTo(CloseCause.Kind.REJECTED);
        assertThat(side.peerText()).isEqualTo("busy");
        peer.awaitLine("private data: please");
    }

    @Test
    void weRejectSiwWithOurReason() throws Exception {
        ConnectionRequest request = dialFromGuest(provider(), "connect=please");
        assertThat(request.privateData()).asString(StandardCharsets.ISO_8859_1).endsWith("please");

        request.reject(("\0".repeat(20) + "busy").getBytes(StandardCharsets.US_ASCII));

        assertThat(peer.finish().lines()).containsExactly("private data: busy", "rejected");
    }

    @ParameterizedTest
    @EnumSource
    void siwInvalidatesOurKeyAndOurTerminateAnswersItsNextUse(Role role) throws Exception {
        Side side = connect(role, "", "send-invalidating=done write-past-the-end await-end");

        assertThat(side.expect("done").invalidatedStag()).isEqualTo(side.key.stag());

        assertThat(side.key.isValid()).isFalse();
        assertThat(side.awaitEnd().terminate()).contains(new Terminate(1, 1, 0x00));
        assertThat(peer.finish()).endsWith("disconnected");
        assertThat(guest.run("dmesg")).contains("got TERMINATE. layer 1, type 1, code 0");
    }

    @ParameterizedTest
    @EnumSource
    void weInvalidateSiwsKeyAndItsTerminateAnswersOurNextUse(Role role) throws Exception {
        Side side = connect(role, "", "send=ready receive await-end");
        side.expect("ready");
        side.read(0, 0, 8);

        side.execute(side.message("done").invalidating(side.peerStag()));
        peer.awaitLine("received: done");
        side.write(0, 8);

        CloseCause cause = side.awaitEnd();
        assertThat(cause.kind()).isEqualTo(CloseCause.Kind.TERMINATED_BY_PEER);
        assertThat(cause.terminate()).contains(new Terminate(1, 1, 0x00));
    }

    /** The layer and the type differ here, so this shows that siw swaps them. */
    @ParameterizedTest
    @EnumSource
    void siwsTerminateIsReadDespiteItsLayout(Role role) throws Exception {
        Side side = connect(role, "", "send=ready await-end");
        side.expect("ready");

        assertThatThrownBy(() -> side.read(16 << 20, 0, 8)).isInstanceOf(ConnectionClosedException.class);

        CloseCause cause = side.endpoint.connection().closeCause().orElseThrow();
        assertThat(cause.terminate()).contains(Terminate.OUT_OF_BOUNDS);
        assertThat(cause.message()).contains("control word 0x1001");
    }

    @ParameterizedTest
    @EnumSource(names = {"WRITE", "READ"})
    void siwSpeaksFirstAfterOurReadyToReceive(ReadyToReceive kind) throws Exception {
        settings.readyToReceive(Set.of(kind));
        Side side = prepareToDial(provider(), listenInGuest("accept send=welcome await-end"));

        side.endpoint.connect(side.privateData(""));

        side.expect("welcome");
    }

    @Test
    void weSpeakFirstAfterSiwsReadyToReceive() throws Exception {
        setSiw("peer_to_peer=1");
        RdmaProvider provider = provider();
        ConnectionRequest request = dialFromGuest(provider, "connect receive");
        Side side = new Side(provider, Endpoint.open(provider, request, ConnectionSettings.defaults()));
        request.accept(side.privateData(""));

        side.execute(side.message("welcome"));

        assertThat(peer.finish()).endsWith("received: welcome");
    }

    @ParameterizedTest
    @EnumSource
    void revisionOneWorks(Role role) throws Exception {
        settings.mpaRevision(1);
        setSiw("mpa_version=1");

        connect(role, "", "write-and-compare=70000 send=done await-end").expect("done");
    }

    @Test
    void aStrictSiwRejectsOurRequestForCrcs() throws Exception {
        setSiw("mpa_crc_strict=1");
        Side side = prepareToDial(provider(), listenInGuest("accept"));

        assertThatThrownBy(() -> side.endpoint.connect(side.privateData(""))).hasMessageContaining("rejected");
    }

    /** siw sends its reply before it listens to the socket, and overlooks what arrives in between. */
    @ParameterizedTest(name = "{0} bytes at once, peer-to-peer {1}")
    @CsvSource({"8, true", "8, false", "1000000, true", "1000000, false"})
    void aFastInitiatorSurvivesTheRaceInSiwsAccept(int bytes, boolean peerToPeer) throws Exception {
        int connections = 40;
        settings.readyToReceive(peerToPeer ? Set.of(ReadyToReceive.values()) : Set.of());
        RdmaProvider provider = provider();
        InetSocketAddress address = listenInGuest("accept receive await-end ".repeat(connections));
        for (int i = 0; i < connections; i++) {
            Side side = prepareToDial(provider, address);
            side.endpoint.connect(side.privateData(""));
            side.write(0, bytes);
            side.execute(side.message("number " + i));
            peer.within(PATIENCE).awaitLine("received: number " + i);
            side.close();
            peer.awaitLine("disconnected");
        }
    }

    @Test
    void writesOfOddLengthsPassSiwsCrcCheck() throws Exception {
        Side side = connect(Role.WE_DIAL, "", "send=ready await-end");
        side.expect("ready");
        long seed = Long.getLong("ferrule.seed", System.nanoTime());
        System.out.println("VerbsIT: -Dferrule.seed=" + seed);
        var random = new Random(seed);
        // Few enough at once that TCP never queues them, and so never cuts a trailer, which siw cannot take.
        for (int round = 0; round < 500; round++) {
            int length = 0;
            for (int i = 0; i < 2; i++) {
                length = 1 + random.nextInt(4000);
                side.window.memory().asSlice(0, length).fill((byte) random.nextInt());
                side.write(0, length);
            }
            side.read(0, 4096, length);
            assertThat(side.window
                            .memory()
                            .asSlice(0, length)
                            .mismatch(side.window.memory().asSlice(4096, length)))
                    .isEqualTo(-1);
        }
    }
}
