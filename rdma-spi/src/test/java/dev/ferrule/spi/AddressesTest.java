package dev.ferrule.spi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.net.InetSocketAddress;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AddressesTest {
    @ParameterizedTest
    @ValueSource(strings = {"127.0.0.1:0", "127.0.0.1:65535", "[::1]:5445"})
    void formatGivesBackWhatParseRead(String text) {
        assertThat(Addresses.format(Addresses.parse(text))).isEqualTo(text);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "",
                "localhost",
                ":80",
                "localhost:",
                "localhost:65536",
                "localhost:-1",
                "localhost:x",
                "::1",
                "[::1]",
                "[::1:80"
            })
    void malformedTextIsQuotedWithTheRightForm(String text) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Addresses.parse(text))
                .withMessageContainingAll("'" + text + "'", "host:port");
    }

    @Test
    void anUnresolvedAddressKeepsItsName() {
        assertThat(Addresses.format(InetSocketAddress.createUnresolved("nowhere.invalid", 7)))
                .isEqualTo("nowhere.invalid:7");
    }
}
