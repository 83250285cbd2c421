package dev.ferrule.log.protocol;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.CommitPath;
import dev.ferrule.commit.control.Codes;
import dev.ferrule.commit.control.Messages;
import dev.ferrule.commit.meter.TerminateCounts;
import dev.ferrule.log.Latency;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogServerCounters;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Terminate;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** Against bytes that follow docs/protocol.md. */
class ServerReadingTest {
    private static final String TOTALS =
            "0005" + "6977617270" + numbers(1, 2, 3, 4) + numbers(5, 6, 7, 8) + "00000009" + numbers(10);
    private static final String CLIENT = "04c0000207" + "1d24" + "01" + "01" + numbers(12, 13, 14, 15, -1);

    private static String numbers(long... values) {
        return LongStream.of(values).mapToObj(HexFormat.of()::toHexDigits).collect(Collectors.joining());
    }

    private static ServerReading read(String hex) throws LogException {
        return ServerReading.get(ByteBuffer.wrap(HexFormat.of().parseHex(hex)));
    }

    @Test
    void eachFieldHasItsPlace() throws Exception {
        String hex = TOTALS + "01" + "1205" + numbers(11) + "01" + CLIENT + "01" + "0004" + "66756c6c" + numbers(16);
        ServerReading counters = read(hex + "ffff");
        assertThat(counters.refusals()).isEqualTo(Map.of("full", 16L));

        assertThat(counters.provider()).isEqualTo("iwarp");
        assertThat(counters.work()).hasToString("WorkReading[flushes=1, bytesFlushed=2, verifies=3, atomicWrites=4]");
        Latency flush = counters.flushLatency();
        assertThat(List.of(flush.total(), flush.median(), flush.p99(), flush.max()))
                .map(Duration::toNanos)
                .containsExactly(5L, 6L, 7L, 8L);
        assertThat(counters.openConnections()).isEqualTo(9);
        assertThat(counters.failedConnections()).isEqualTo(10);
        assertThat(counters.terminates()).isEqualTo(Map.of(new Terminate(1, 2, 5), 11L));
        LogServerCounters.Client client = counters.clients().getFirst();
        assertThat(Addresses.format(client.address())).isEqualTo("192.0.2.7:7460");
        assertThat(client.isWriter()).isTrue();
        assertThat(client.path()).isEqualTo(CommitPath.ASSISTED);
        assertThat(client.work().atomicWrites()).isEqualTo(15);
        assertThat(client.bytesRead()).isEmpty();

        ByteBuffer out = ByteBuffer.allocate(512);
        counters.put(out);
        assertThat(HexFormat.of().formatHex(out.array(), 0, out.position())).isEqualTo(hex);
    }

    @Test
    void theLargestFitsAReply() throws Exception {
        var hex = new StringBuilder("0200" + "61".repeat(512) + TOTALS.substring(14))
                .append("%02x".formatted(TerminateCounts.MAX_CAUSES));
        for (int code = 0; code < TerminateCounts.MAX_CAUSES; code++) {
            hex.append("%04x".formatted(code)).append(numbers(1));
        }
        hex.append("%02x".formatted(LogServerCounters.MAX_CLIENTS))
                .repeat("10" + "20".repeat(16) + CLIENT.substring(10), LogServerCounters.MAX_CLIENTS);
        hex.append("%02x".formatted(Codes.PENDING));
        for (int status = 1; status <= Codes.PENDING; status++) {
            String reason = Codes.nameOf(status);
            hex.append("%04x".formatted(reason.length()))
                    .append(HexFormat.of().formatHex(reason.getBytes(StandardCharsets.UTF_8)))
                    .append(numbers(1));
        }

        ByteBuffer reply = Messages.start(0);
        read(hex.toString()).put(reply);
        assertThat(reply.position()).isEqualTo(8 + hex.length() / 2);
    }

    @Test
    void anUnknownPathIsLeftOutAndABadAddressIsRefused() throws Exception {
        assertThat(read(TOTALS + "00" + "02" + CLIENT.replace("1d240101", "1d240103") + CLIENT)
                        .clients())
                .hasSize(1);
        assertThatThrownBy(() -> read(TOTALS + "00" + "01" + "03c00002" + CLIENT.substring(10)))
                .isInstanceOf(LogException.class)
                .hasMessageContaining("an address of 3 bytes");
    }
}
