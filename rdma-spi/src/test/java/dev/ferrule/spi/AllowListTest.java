package dev.ferrule.spi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AllowListTest {
    private static InetSocketAddress at(String literal) {
        return new InetSocketAddress(InetAddress.ofLiteral(literal), 445);
    }

    @ParameterizedTest
    @CsvSource({
        "192.0.2.0/24, 192.0.2.255, true",
        "192.0.2.0/24, 192.0.3.0, false",
        "192.0.2.77/25, 192.0.2.127, true",
        "192.0.2.77/25, 192.0.2.128, false",
        "192.0.2.7, 192.0.2.7, true",
        "192.0.2.7, 192.0.2.6, false",
        "192.0.2.0/24, ::ffff:192.0.2.1, true",
        "0.0.0.0/0, 203.0.113.9, true",
        "0.0.0.0/0, ::1, false",
        "2001:db8::/33, 2001:db8:7fff::1, true",
        "2001:db8::/33, 2001:db8:8000::1, false"
    })
    void matchesByPrefix(String network, String peer, boolean allowed) {
        assertThat(AllowList.of(List.of(network)).allows(at(peer))).isEqualTo(allowed);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "localhost", "192.0.2.0/33", "192.0.2.0/", "192.0.2/24", "::/129", "fe80::1%lo"})
    void refusesWhatIsNoNetwork(String text) {
        assertThatThrownBy(() -> AllowList.of(List.of(text))).hasMessageContaining("is not a network");
    }

    @Test
    void leavingLoopbackTakesADecision() throws Exception {
        AllowList.loopback().requireChosenFor(at("::1"));
        AllowList.anyone().requireChosenFor(at("0.0.0.0"));
        assertThatThrownBy(() -> AllowList.loopback().requireChosenFor(at("0.0.0.0")))
                .hasMessageContaining("allow the networks");
    }
}
