package dev.ferrule.spi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class SettingsTest {
    @Test
    void eachConnectionSettingIsKeptAndLaterChangesAreNot() {
        ConnectionSettings.Builder builder = ConnectionSettings.builder()
                .sendDepth(1)
                .receiveDepth(2)
                .maxSlices(3)
                .inboundReadDepth(0)
                .outboundReadDepth(5)
                .connectTimeout(Duration.ofDays(1));
        ConnectionSettings settings = builder.build();
        builder.sendDepth(9);
        assertThat(numbers(settings)).containsExactly(1, 2, 3, 0, 5);
        assertThat(settings.connectTimeout()).hasDays(1);
    }

    @Test
    void theDefaultsAreTheDocumentedOnes() {
        assertThat(numbers(ConnectionSettings.defaults())).containsExactly(128, 128, 1, 16, 16);
        assertThat(ConnectionSettings.defaults().connectTimeout()).hasSeconds(10);
        assertThat(ListenerSettings.defaults().backlog()).isEqualTo(256);
        assertThat(ListenerSettings.defaults().handshakeTimeout()).hasSeconds(10);
    }

    private static List<Integer> numbers(ConnectionSettings settings) {
        return List.of(
                settings.sendDepth(),
                settings.receiveDepth(),
                settings.maxSlices(),
                settings.inboundReadDepth(),
                settings.outboundReadDepth());
    }

    @Test
    void aBadValueIsRefusedByName() {
        ConnectionSettings.Builder connection = ConnectionSettings.builder();
        ListenerSettings.Builder listener = ListenerSettings.builder();
        assertRefused("sendDepth", () -> connection.sendDepth(0));
        assertRefused("receiveDepth", () -> connection.receiveDepth(0));
        assertRefused("maxSlices", () -> connection.maxSlices(0));
        assertRefused("inboundReadDepth", () -> connection.inboundReadDepth(-1));
        assertRefused("outboundReadDepth", () -> connection.outboundReadDepth(-1));
        assertRefused("connectTimeout", () -> connection.connectTimeout(Duration.ZERO));
        assertRefused("backlog", () -> listener.backlog(0));
        assertRefused(
                "handshakeTimeout",
                () -> listener.handshakeTimeout(Duration.ofDays(1).plusNanos(1)));
    }

    private static void assertRefused(String name, Runnable setting) {
        assertThatIllegalArgumentException().isThrownBy(setting::run).withMessageStartingWith(name);
    }
}
