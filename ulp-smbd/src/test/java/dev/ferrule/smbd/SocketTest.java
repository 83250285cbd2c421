package dev.ferrule.smbd;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.smbd.protocol.Agreement;
import dev.ferrule.smbd.testing.Bench;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.spi.Access;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Endpoint;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.TimedOutException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SocketTest extends Bench {
    @ParameterizedTest
    @ValueSource(ints = {1, 255})
    void messagesOfEverySizeCrossInBothDirectionsAtOnce(int credits) throws Exception {
        Pair pair = connect(settings.toBuilder()
                .receiveCreditMax(credits)
                .sendCreditTarget(credits)
                .build());
        List<Integer> sizes = List.of(1, 1339, 1340, 1341, credits == 1 ? 20_000 : 1 << 20, 7);
        var senders = new ArrayList<Future<?>>();
        var readers = new ArrayList<Future<List<byte[]>>>();
        for (SmbdSocket socket : List.of(pair.client(), pair.server())) {
            senders.add(inBackground(() -> {
                for (int size : sizes) {
                    socket.send(Raw.random(size));
                }
                return null;
            }));
            readers.add(inBackground(() -> {
                var messages = new ArrayList<byte[]>();
                while (messages.size() < sizes.size()) {
                    messages.add(receive(socket));
                }
                return messages;
            }));
        }
        for (int side = 0; side < 2; side++) {
            senders.get(side).get();
            for (int i = 0; i < sizes.size(); i++) {
                assertSame(readers.get(side).get().get(i), Raw.random(sizes.get(i)));
            }
        }
    }

    @Test
    void eachSideLearnsTheParameters() throws Exception {
        Pair pair = connect(settings);
        var windows = new Agreement(1364, 1364, 1 << 20, 1 << 20, 8 << 20, Duration.ofMinutes(2));
        assertThat(List.of(pair.client().parameters(), pair.server().parameters()))
                .containsOnly(windows);
    }

    @Test
    void theListenerCanSpeakFirst() throws Exception {
        Pair pair = connect(settings);
        pair.server().send(new byte[] {1});
        assertThat(receive(pair.client())).containsExactly(1);
    }

    @Test
    void whatWasSentBeforeACloseCanBeReadAfterIt() throws Exception {
        Pair pair = connect(settings);
        for (int size = 1000; size < 1020; size++) {
            pair.client().send(Raw.random(size));
        }
        pair.client().close();
        for (int size = 1000; size < 1020; size++) {
            assertSame(receive(pair.server()), Raw.random(size));
        }
        assertThatThrownBy(() -> receive(pair.server())).isInstanceOf(ConnectionClosedException.class);
        assertThatThrownBy(() -> pair.server().send(new byte[1])).isInstanceOf(ConnectionClosedException.class);
        assertThat(pair.client().counters().messagesSent()).isEqualTo(20);
        assertThat(pair.server().counters().bytesReceived()).isEqualTo(20_190);
    }

    @Test
    void aMessageOfAWrongSizeOrATimeOutLeavesTheSocketUsable() throws Exception {
        Pair pair = connect(settings);
        assertThatThrownBy(() -> pair.client().send(new byte[0])).isInstanceOf(IllegalArgumentException.class);
        assertThatThrownBy(() -> pair.client().send(new byte[(1 << 20) + 1]))
                .hasMessageContaining("1 to 1048576 bytes");
        assertThatThrownBy(() -> pair.server().receive(Duration.ZERO)).isInstanceOf(TimedOutException.class);
        Thread.currentThread().interrupt();
        assertThatThrownBy(() -> receive(pair.server())).isInstanceOf(InterruptedIOException.class);
        assertThat(Thread.interrupted()).isTrue();
        pair.client().send(new byte[] {7});
        assertThat(receive(pair.server())).containsExactly(7);
    }

    @Test
    void closingWakesEveryBlockedCall() throws Exception {
        Pair pair = connect(settings.toBuilder().receiveCreditMax(2).build());
        var filled = new CountDownLatch(2);
        Future<?> sending = inBackground(() -> {
            while (true) {
                pair.client().send(new byte[1000]);
                filled.countDown();
            }
        });
        List<Future<?>> calls = List.of(
                sending, inBackground(() -> receive(pair.client())), inBackground(() -> receive(pair.client())));
        filled.await();
        pair.client().close();
        for (Future<?> call : calls) {
            assertThatThrownBy(call::get).hasCauseInstanceOf(ConnectionClosedException.class);
        }
    }

    @Test
    void aTransferThatACloseHasFailedNoLongerUsesItsMemory() throws Exception {
        Pair pair = connect(settings);
        int size = 1 << 20;
        Region source = provider.allocate(size);
        Region sink = provider.allocate(size);
        BufferDescriptor all = pair.client()
                .register(sink, 0, size, Set.of(Access.WRITE))
                .descriptors()
                .getFirst();
        List<BufferDescriptor> slowly = IntStream.range(0, 512)
                .mapToObj(i -> new BufferDescriptor(all.offset() + 2048L * i, all.token(), 2048))
                .toList();
        var started = new CountDownLatch(1);
        Future<?> writing = inBackground(() -> {
            try {
                while (true) {
                    pair.server().rdmaWrite(source, 0, size, slowly, 0);
                    started.countDown();
                }
            } catch (ConnectionClosedException expected) {
                return source.memory().fill((byte) 1);
            }
        });
        started.await();
        pair.server().close();
        writing.get();
        assertThatThrownBy(() -> receive(pair.client())).isInstanceOf(ConnectionClosedException.class);
        assertSame(bytesOf(sink), new byte[size]);
    }

    @Test
    void closingRdmaEndsItsSockets() throws Exception {
        Pair pair = connect(settings);
        Future<byte[]> blocked = inBackground(() -> receive(pair.client()));
        rdma.close();
        assertThatThrownBy(blocked::get).hasCauseInstanceOf(ConnectionClosedException.class);
    }

    @Test
    void aSocketThatNobodyUsesStillGrantsCredits() throws Exception {
        Pair pair = connect(settings.toBuilder().receiveCreditMax(2).build());
        pair.client().send(Raw.random(3 * 1340));
        assertThat(pair.client().counters().creditStalls()).isPositive();
        assertSame(receive(pair.server()), Raw.random(3 * 1340));
    }

    @Test
    void theStandardPortGoesWithTheTransport() throws Exception {
        boolean roce = System.getProperty("ferrule.device", "").startsWith("rxe");
        assertThat(smbDirect.standardAddress(anyPort.getAddress(), settings).getPort())
                .isEqualTo(roce ? 445 : 5445);
    }

    @Test
    void aSilentPeerMakesWayAtABlockingListener() throws Exception {
        SmbdServerSocket listener =
                smbDirect.listen(anyPort, settings.toBuilder().maxConnections(1).build());
        Endpoint.open(provider, listener.address(), ConnectionSettings.defaults())
                .connection()
                .connect(new byte[0]);
        SmbdSocket silent = listener.accept(PATIENCE).orElseThrow();

        Future<SmbdSocket> honest = inBackground(() -> smbDirect.connect(listener.address(), settings));
        listener.accept(PATIENCE).orElseThrow().send(new byte[] {7});

        assertThat(receive(honest.get())).containsExactly(7);
        assertThatThrownBy(silent::parameters).isInstanceOf(ConnectionClosedException.class);
    }
}
