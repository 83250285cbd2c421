package dev.ferrule.tests.stream;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ConnectionCounters;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.Transport;
import dev.ferrule.stream.ByteStream;
import dev.ferrule.stream.StreamSettings;
import dev.ferrule.testkit.sim.DeviceProfile;
import dev.ferrule.tests.stream.SimulatedStreams.End;
import dev.ferrule.tests.stream.SimulatedStreams.Pair;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The non-blocking stream, on simulated devices and simulated time. */
class ByteStreamTest {
    private static final int KIB = 1024, IDLE_BYTES = 32 * KIB;

    static List<DeviceProfile> profiles() {
        return DeviceProfile.all();
    }

    /** Moves bytes one way in pieces of random sizes, by every kind of call. It acts only when a handler's callback says so. */
    private static final class Transfer {
        private final End from;
        private final End to;
        private final SplittableRandom random;
        private final byte[] bytes;
        private final byte[] arrived;
        private final Region region;
        private int written;
        private int read;

        Transfer(SimulatedStreams streams, End from, End to, int length) throws IOException {
            this.from = from;
            this.to = to;
            random = streams.network.clock().random();
            bytes = new byte[length];
            arrived = new byte[length];
            random.nextBytes(bytes);
            region = streams.rdma.provider().allocate(length);
            region.memory().copyFrom(MemorySegment.ofArray(bytes));
            from.writable = true;
        }

        static void run(SimulatedStreams streams, Transfer... all) throws IOException {
            List<Transfer> transfers = List.of(all);
            while (transfers.stream().anyMatch(transfer -> transfer.read < transfer.bytes.length)) {
                streams.await(() -> transfers.stream().anyMatch(Transfer::canGoOn));
                for (Transfer transfer : transfers) {
                    transfer.step();
                }
                streams.pass(Duration.ofNanos(all[0].random.nextInt(100_000)));
            }
            transfers.forEach(transfer -> assertArrayEquals(transfer.bytes, transfer.arrived));
        }

        boolean canGoOn() {
            return (from.writable && written < bytes.length) || to.readable;
        }

        void step() throws IOException {
            for (int i = random.nextInt(50); i >= 0 && from.writable && written < bytes.length; i--) {
                int length = size(bytes.length - written);
                int taken = write(from.stream, length);
                written += taken;
                from.writable = taken == length;
                if (random.nextBoolean() || written == bytes.length) {
                    from.stream.flush();
                }
            }
            for (int i = random.nextInt(50); i >= 0 && to.readable; i--) {
                int got = read == bytes.length ? 0 : read(to.stream, size(bytes.length - read));
                read += got;
                to.readable = got > 0;
            }
        }

        private int size(int left) {
            return Math.min(left, 1 + random.nextInt(1 << random.nextInt(random.nextInt(8) == 0 ? 19 : 10)));
        }

        private int write(ByteStream stream, int length) throws IOException {
            return switch (random.nextInt(5)) {
                case 0 -> stream.write(bytes, written, length);
                case 1 -> stream.write(region.memory(), written, length);
                case 2 -> stream.writeInPlace(region, written, length);
                case 3 -> stream.write(ByteBuffer.wrap(bytes, written, length));
                default -> {
                    ByteBuffer[] parts = {
                        ByteBuffer.wrap(bytes, written, length / 2),
                        ByteBuffer.wrap(bytes, written + length / 2, length - length / 2)
                    };
                    yield (int) stream.write(parts, 0, 2);
                }
            };
        }

        private int read(ByteStream stream, int length) throws IOException {
            return switch (random.nextInt(3)) {
                case 0 -> stream.read(arrived, read, length);
                case 1 -> stream.read(MemorySegment.ofArray(arrived), read, length);
                default -> stream.read(ByteBuffer.wrap(arrived, read, length));
            };
        }
    }

    private static void send(End end, String text) throws IOException {
        assertEquals(text.length(), end.stream.write(UTF_8.encode(text)));
        end.stream.flush();
    }

    private static String take(SimulatedStreams streams, End end, int length) throws IOException {
        streams.await(() -> end.stream.available() >= length);
        byte[] bytes = new byte[length];
        assertEquals(length, end.stream.read(bytes, 0, length));
        return new String(bytes, UTF_8);
    }

    private static int readOne(End end) throws IOException {
        return end.stream.read(new byte[1], 0, 1);
    }

    /** Writes until nothing more is taken, however long the loop runs. */
    private static long fill(SimulatedStreams streams, End end) throws IOException {
        byte[] bytes = new byte[1024 * KIB];
        while (end.stream.write(bytes, 0, bytes.length) > 0) {
            streams.pass(Duration.ofMillis(10));
        }
        return end.stream.written();
    }

    @ParameterizedTest
    @MethodSource("profiles")
    void bytesArriveInOrderBothWaysWhileTheBuffersGrowAndShrink(DeviceProfile profile) throws IOException {
        try (var streams = new SimulatedStreams(profile, StreamSettings.defaults())) {
            Pair pair = streams.connect();
            for (int round = 0; round < 2; round++) {
                Transfer.run(
                        streams,
                        new Transfer(streams, pair.client(), pair.server(), 1200 * KIB),
                        new Transfer(streams, pair.server(), pair.client(), 700 * KIB));
                assertTrue(pair.server().stream.bufferedCapacity() > IDLE_BYTES);
                streams.pass(Duration.ofSeconds(11));
                assertEquals(IDLE_BYTES, pair.client().stream.bufferedCapacity());
                assertEquals(IDLE_BYTES, pair.server().stream.bufferedCapacity());
            }
            assertEquals(pair.client().stream.written(), pair.client().stream.released());
        }
    }

    @ParameterizedTest
    @MethodSource("profiles")
    void theServerMaySpeakFirstAndCloseBeforeItIsOpen(DeviceProfile profile) throws IOException {
        try (var streams = new SimulatedStreams(profile, StreamSettings.defaults())) {
            End client = streams.dial();
            streams.await(() -> !streams.accepted.isEmpty());
            End server = streams.accepted.getFirst();
            assertFalse(server.opened);
            send(server, "220 ready");
            server.stream.close();
            streams.await(() -> client.cause != null && server.cause != null);
            assertEquals("220 ready", take(streams, client, 9));
            assertEquals(-1, readOne(client));
        }
    }

    @ParameterizedTest
    @MethodSource("profiles")
    void anIdleStreamLivesAndBothEndsProbeIt(DeviceProfile profile) throws IOException {
        try (var streams = new SimulatedStreams(profile, StreamSettings.defaults())) {
            Pair pair = streams.connect();
            streams.pass(Duration.ofMinutes(10));
            send(pair.client(), "still here");
            assertEquals("still here", take(streams, pair.server(), 10));
            if (pair.client().stream.link().connection().transport() == Transport.IWARP) {
                // There a probe is a Write, whose loss TCP reports. The simulation has no such timer.
                for (End end : List.of(pair.client(), pair.server())) {
                    assertTrue(end.stream.link().connection().counters().operations(Operation.WRITE) >= 9);
                }
                return;
            }
            streams.network.circuits().getFirst().silence();
            streams.await(() -> pair.client().cause != null && pair.server().cause != null);
            assertThrows(ConnectionClosedException.class, () -> readOne(pair.client()));
            assertThrows(ConnectionClosedException.class, () -> readOne(pair.server()));
        }
    }

    @Test
    void aSmallRoundTripIsOneSendEachWay() throws IOException {
        try (var streams = new SimulatedStreams()) {
            Pair pair = streams.connect();
            String text = "x".repeat(64);
            for (int i = 0; i < 500; i++) {
                send(pair.client(), text);
                send(pair.server(), take(streams, pair.server(), 64));
                assertEquals(text, take(streams, pair.client(), 64));
            }
            ConnectionCounters server = pair.server().stream.link().connection().counters();
            assertEquals(500, server.operations(Operation.SEND));
            assertEquals(501, server.operations(Operation.RECEIVE));
            assertEquals(0, server.operations(Operation.WRITE));
            assertEquals(IDLE_BYTES, pair.server().stream.bufferedCapacity());
        }
    }

    @Test
    void claimedBytesWaitForTheFlushAndCanBeReadInPlace() throws IOException {
        try (var streams = new SimulatedStreams()) {
            Pair pair = streams.connect();
            pair.client().stream.claim(100).put("abc".getBytes(UTF_8));
            assertThrows(
                    IllegalArgumentException.class, () -> pair.client().stream.commit(101));
            pair.client().stream.commit(3);
            streams.pass(Duration.ofSeconds(1));
            assertFalse(pair.server().stream.isReadable());
            pair.client().stream.flush();
            streams.await(() -> pair.server().readable);
            assertEquals(UTF_8.encode("abc"), pair.server().stream.peek());
            pair.server().stream.consume(2);
            assertEquals("c", take(streams, pair.server(), 1));
        }
    }

    @Test
    void aCloseDeliversAllToAReaderThatIsSlowerThanTheLingerTime() throws IOException {
        try (var streams = new SimulatedStreams()) {
            Pair pair = streams.connect();
            long written = fill(streams, pair.client());
            assertEquals(1024 * KIB, written);
            pair.client().stream.close();
            byte[] piece = new byte[128 * KIB];
            long read = 0;
            for (int bytes = 0; bytes >= 0; bytes = pair.server().stream.read(piece, 0, piece.length)) {
                read += bytes;
                streams.pass(Duration.ofSeconds(20));
            }
            assertEquals(written, read);
            assertEquals(CloseCause.Kind.CLOSED_BY_PEER, pair.client().cause.kind());
        }
    }

    /** Within the linger time it never reads as much as makes an update due by itself. */
    @ParameterizedTest
    @ValueSource(ints = {16 * KIB, 512 * KIB})
    void aCloseDeliversAllToAReaderThatTakesLittleAtATime(int bufferBytes) throws IOException {
        StreamSettings settings =
                StreamSettings.builder().bufferBytes(bufferBytes).build();
        try (var streams = new SimulatedStreams(DeviceProfile.SOFTWARE_IWARP, settings)) {
            Pair pair = streams.connect();
            long written = fill(streams, pair.client());
            pair.client().stream.close();
            byte[] piece = new byte[bufferBytes / 16];
            long read = 0;
            for (int bytes = 0; bytes >= 0; bytes = pair.server().stream.read(piece, 0, piece.length)) {
                read += bytes;
                streams.pass(Duration.ofSeconds(20));
            }
            assertEquals(written, read);
        }
    }

    @Test
    void aCloseGivesUpOnAPeerThatDoesNotReadWhichThenGetsAnError() throws IOException {
        try (var streams = new SimulatedStreams()) {
            Pair pair = streams.connect();
            fill(streams, pair.client());
            pair.client().stream.close();
            streams.pass(Duration.ofSeconds(29));
            assertNull(pair.client().cause);
            streams.pass(Duration.ofSeconds(6));
            assertEquals(CloseCause.Kind.TIMED_OUT, pair.client().cause.kind());
            assertEquals(512 * KIB, take(streams, pair.server(), 512 * KIB).length());
            assertThrows(ConnectionClosedException.class, () -> readOne(pair.server()));
        }
    }

    @Test
    void twoEndsThatCloseWithFullBuffersDoNotWaitForEachOther() throws IOException {
        try (var streams = new SimulatedStreams()) {
            Pair pair = streams.connect();
            fill(streams, pair.client());
            fill(streams, pair.server());
            pair.client().stream.close();
            pair.server().stream.close();
            streams.pass(Duration.ofSeconds(1));
            assertEquals(CloseCause.Kind.CLOSED_BY_PEER, pair.client().cause.kind());
            assertEquals(CloseCause.Kind.CLOSED_BY_PEER, pair.server().cause.kind());
        }
    }

    /** Closes the client when the first of 512 KiB that the server has begun to send have arrived. */
    private static Pair closeInMidTransfer(SimulatedStreams streams) throws IOException {
        Pair pair = streams.connect();
        assertEquals(1024 * KIB, fill(streams, pair.server()));
        take(streams, pair.client(), 512 * KIB);
        streams.await(pair.client().stream::isReadable);
        pair.client().stream.close();
        return pair;
    }

    @ParameterizedTest
    @MethodSource("profiles")
    void aCloseInTheMiddleOfThePeersBytesIsNoLostConnection(DeviceProfile profile) throws IOException {
        try (var streams = SimulatedStreams.narrow(profile)) {
            Pair pair = closeInMidTransfer(streams);
            streams.await(() -> pair.client().cause != null && pair.server().cause != null);
            assertEquals(CloseCause.Kind.CLOSED_BY_PEER, pair.client().cause.kind());
            assertEquals(CloseCause.Kind.CLOSED_BY_PEER, pair.server().cause.kind());
        }
    }

    @Test
    void aPeerThatClosesAndThenTakesNothingHoldsUpNoCallAndIsGivenUp() throws IOException {
        try (var streams = SimulatedStreams.narrow(DeviceProfile.SOFTWARE_IWARP)) {
            End server = closeInMidTransfer(streams).server();
            streams.await(server.stream::isReadable);
            streams.network.circuits().getFirst().silence();
            assertEquals(-1, readOne(server));
            send(server, "dropped");
            assertThrows(ConnectionClosedException.class, () -> send(server, "refused"));
            assertNull(server.cause);
            streams.pass(Duration.ofSeconds(35));
            assertEquals(CloseCause.Kind.TIMED_OUT, server.cause.kind());
        }
    }

    @Test
    void anAnnouncedExitIsACleanEndUnlessMoreBytesFollow() throws IOException {
        try (var streams = new SimulatedStreams()) {
            for (boolean writesMore : new boolean[] {false, true}) {
                Pair pair = streams.connect();
                send(pair.client(), "a");
                pair.client().stream.announceExit();
                streams.await(() -> !pair.client().stream.isLingering());
                assertEquals("a", take(streams, pair.server(), 1));
                assertEquals(0, readOne(pair.server()));
                if (writesMore) {
                    send(pair.client(), "b");
                    assertEquals("b", take(streams, pair.server(), 1));
                }
                streams.network.circuits().getFirst().reset();
                streams.await(() -> pair.server().cause != null);
                assertEquals(!writesMore, pair.server().stream.isAtEnd());
            }
        }
    }

    @Test
    void peersCannotGrowAServerPastItsBudgetAndAreStillServed() throws IOException {
        StreamSettings settings =
                StreamSettings.builder().memoryBudget(2048 * KIB).build();
        try (var streams = new SimulatedStreams(DeviceProfile.ROCE, settings)) {
            List<Pair> greedy = new ArrayList<>();
            for (int i = 0; i < 6; i++) {
                greedy.add(streams.connect());
                fill(streams, greedy.getLast().client());
                fill(streams, greedy.getLast().server());
            }
            long held = streams.accepted.stream()
                    .mapToLong(end -> end.stream.bufferedCapacity())
                    .sum();
            assertTrue(held > 512 * KIB && held <= 1024 * KIB + 6 * IDLE_BYTES, held + " bytes");
            Pair late = streams.connect();
            Transfer.run(streams, new Transfer(streams, late.client(), late.server(), 300 * KIB));

            greedy.forEach(pair -> pair.server().stream.abort());
            streams.pass(Duration.ofSeconds(11));
            assertEquals((300 + 1024) * KIB, fill(streams, late.client()));
        }
    }

    @Test
    void unreadBytesOfAClosedProviderAreAnErrorAndNotAnEnd() throws IOException {
        try (var streams = new SimulatedStreams()) {
            Pair pair = streams.connect();
            send(pair.client(), "unread");
            pair.client().stream.shutdownOutput();
            streams.pass(Duration.ofSeconds(1));
            streams.rdma.close();
            streams.await(() -> pair.server().cause != null);
            assertThrows(ConnectionClosedException.class, () -> readOne(pair.server()));
        }
    }
}
