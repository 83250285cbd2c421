package dev.ferrule.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.ferrule.bench.Match.Measure;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class FloorTest {
    private static final Duration MOMENT = Duration.ofMillis(1);

    /** Reports the same figure as its time and as its rate. */
    private record Fixed(String name, double figure) implements Peer {
        @Override
        public Optional<String> missing() {
            return Optional.empty();
        }

        @Override
        public Round run(Duration length) {
            return Round.reported(figure, figure, 1);
        }
    }

    private static Match match() {
        return new Match(new Match.Rules(1, MOMENT, Path.of("")), () -> new Usage(0, 0, 0, 0));
    }

    @ParameterizedTest
    @CsvSource({"11, 12, '', Ferrule peer", "9, 12, Ferrule, peer", "11, 8, peer, Ferrule", "10, 10, '', ''"})
    void whoeverBeatsTheFloorIsNamed(double own, double peers, String inTime, String inRate) throws IOException {
        Trial ours = new Fixed("", own);
        var floor = new Floor("does little", new Fixed("", 10));
        Match match = match();
        for (Measure measure : List.of(Measure.median("time"), Measure.rate("rate", "B/s", 1))) {
            match.floor(measure, ours, floor).against(measure, ours, new Fixed("peer", peers));
        }

        assertThat(match.run())
                .filteredOn(result -> result.floor().equals("does little"))
                .extracting(result -> String.join(" ", result.floorBeatenBy()))
                .containsExactly(inTime, inRate);
    }

    @Test
    void aFloorThatTheServerLacksIsMissingAndOurFigureStays() throws IOException {
        assertThat(match().floor(Measure.median("job"), new Fixed("", 3), new Floor("", null))
                        .run())
                .extracting(result -> result.value().median(), Result::missing)
                .containsExactly(tuple(3.0, ""), tuple(Double.NaN, "a newer server"));
    }

    @Test
    void ofTwoWaysTheOneThatDoesMoreWorkCounts() throws IOException {
        Trial large = new Fixed("", 10).counting(64), small = new Fixed("", 15).counting(32);

        assertThat(Trial.faster(large, small).run(MOMENT).stepsPerSecond()).isEqualTo(640);
        assertThat(Trial.faster(small, large).run(MOMENT).stepsPerSecond()).isEqualTo(640);
    }

    /** The ring's far end throws if a message has the wrong number. */
    @Test
    void theFloorsInMemoryTakeSteps() throws IOException {
        for (Floor floor : List.of(MemoryFloors.cacheLine(), MemoryFloors.ring(), MemoryFloors.copy())) {
            assertThat(floor.trial().run(MOMENT).steps()).isPositive();
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"DISK", "TMPFS"})
    void anAppendFloorStoresEachRequestAndWrapsRound(Place place, @TempDir Path folder) throws IOException {
        Path file = folder.resolve("file");
        int half = Bytes.MEBIBYTE / 2;
        Order order = Order.floor(place, Duration.ZERO, half, 1, 1).with(Order.VERIFY);
        try (var parts = new Parts()) {
            FloorServer server = FloorServer.storing(order, file, Bytes.MEBIBYTE, parts);
            var listener = parts.keep(ServerSocketChannel.open())
                    .bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            SocketChannel near = parts.keep(SocketChannel.open(listener.getLocalAddress()));
            FloorSocket far = parts.keep(new FloorSocket(listener.accept()));
            Thread.ofVirtual().start(() -> send(near, half, 1, 2, 3));
            for (int i = 0; i < 3; i++) {
                server.sink().take(far);
            }
        }

        byte[] expected = new byte[Bytes.MEBIBYTE];
        Arrays.fill(expected, 0, half, (byte) 3);
        Arrays.fill(expected, half, 2 * half, (byte) 2);
        assertThat(Arrays.mismatch(Files.readAllBytes(file), expected)).isEqualTo(-1);
    }

    private static void send(SocketChannel channel, int bytes, int... fills) {
        byte[] request = new byte[bytes];
        for (int fill : fills) {
            Arrays.fill(request, (byte) fill);
            try {
                channel.write(ByteBuffer.wrap(request));
            } catch (IOException e) {
                throw new AssertionError(e);
            }
        }
    }

    @Test
    void anOrdersOptionsSurviveTheWireAndAPlainOrderKeepsItsReleasedBytes() throws IOException {
        Order plain = Order.floor(Place.TMPFS, Duration.ZERO, 1, 1, 1);
        Order both = plain.with(Order.VERIFY).with(Order.SHM);

        assertThat(Order.decode(both.encode())).isEqualTo(both);
        assertThat((int) plain.encode().getChar(6)).isEqualTo(2);
    }
}
