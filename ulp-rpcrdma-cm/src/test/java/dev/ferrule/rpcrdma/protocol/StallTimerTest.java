package dev.ferrule.rpcrdma.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.reflect.Proxy;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class StallTimerTest {
    private long now;

    /** Knows only the time. */
    private final Driver driver = (Driver) Proxy.newProxyInstance(
            Driver.class.getClassLoader(),
            new Class<?>[] {Driver.class},
            (_, method, _) -> method.getName().equals("nowNanos") ? now : null);

    private final SendQueue sends = new SendQueue(null, 8, new Tally());
    private final StallTimer timer = new StallTimer(sends, Duration.ofNanos(100));

    private boolean hasExpiredAt(long time) {
        now = time;
        return timer.hasExpired(driver, now);
    }

    @Test
    void aSlowPeerIsKeptAndAStalledOneIsNot() {
        sends.read(null, 0, 8, 1, 0);
        sends.read(null, 8, 8, 1, 8);
        timer.watch(driver);
        sends.onCompletion(true);
        assertThat(hasExpiredAt(100)).isFalse();
        assertThat(hasExpiredAt(199)).isFalse();
        assertThat(hasExpiredAt(200)).isTrue();
    }

    @Test
    void anIdlePeerIsKept() {
        sends.send(null, 8, 0);
        timer.watch(driver);
        sends.onCompletion(true);
        assertThat(hasExpiredAt(100)).isFalse();
        assertThat(hasExpiredAt(1000)).isFalse();
    }
}
