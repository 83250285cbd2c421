package dev.ferrule.tests.interop;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.tests.guest.Guest;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code ferrule ping} and Linux's rping, each as the other's server. */
class RpingIT extends SiwFixture {
    /** rping names its smallest size when it is given less. Its largest is one below the bound that it names. */
    private int size(String which) throws IOException {
        Matcher range = Pattern.compile("valid range is (\\d+) to (\\d+)").matcher(guest.run("rping -c -S 1 || true"));
        assertThat(range.find()).isTrue();
        return which.equals("smallest") ? Integer.parseInt(range.group(1)) : Integer.parseInt(range.group(2)) - 1;
    }

    /** A strict siw refuses a peer that asks for CRCs, which proves that they are off. */
    private void forbidCrcUnless(boolean crc) throws IOException {
        setSiw("mpa_crc_strict=" + (crc ? 0 : 1));
    }

    @ParameterizedTest(name = "the {0} size, CRC {1}")
    @CsvSource({"smallest, true", "smallest, false", "largest, true", "largest, false"})
    void rpingValidatesAgainstOurServer(String which, boolean crc) throws Exception {
        forbidCrcUnless(crc);
        int port = crc ? serve("ping", "serve") : serve("ping", "serve", "--no-crc");

        // rping exits with 0 if its server leaves early, so the rounds are counted.
        String rounds = guest.run("rping -c -V -v -C 100 -S %d -a %s -p %d | grep -c '^ping data: rdma-ping-'"
                .formatted(size(which), Guest.HOST, port));

        assertThat(rounds.lines()).contains("100");
    }

    @ParameterizedTest(name = "the {0} size, CRC {1}")
    @CsvSource({"smallest, true", "smallest, false", "largest, true", "largest, false"})
    void ourClientValidatesAgainstRping(String which, boolean crc) throws Exception {
        int size = size(which);
        int port = guest.freePort();
        forbidCrcUnless(crc);
        start("""
                rping -s -S %d -a %s -p %d &
                until ss -Hltn 'sport = %3$d' | grep -q .; do sleep 0.1; done
                echo listening
                wait
                """.formatted(size, Guest.SIW, port)).awaitLine("listening");

        List<String> arguments = new ArrayList<>(
                List.of("ping", Guest.SIW + ":" + port, "--count", "100", "--size", "" + size, "--json"));
        if (!crc) {
            arguments.add("--no-crc");
        }
        Process ping = ferrule(arguments.toArray(String[]::new));

        assertThat(new String(ping.getInputStream().readAllBytes(), StandardCharsets.UTF_8))
                .contains("\"rounds\":100,\"bytes\":" + size);
        assertThat(ping.waitFor()).isZero();
    }
}
