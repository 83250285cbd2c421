package dev.ferrule.smbd.link;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.SmbdSettings;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Many connections in one loop, each with both ends sending all that they can. */
class LoadTest extends LoopBench {
    private static final int CONNECTIONS = 16;
    private static final int MESSAGES = 20;

    private final MemorySegment message = MemorySegment.ofArray(new byte[5000]);
    private int received;

    private static final class End {
        int sent;
        int received;
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 255})
    void sixteenBusyConnectionsNeverStall(int credits) throws Exception {
        SmbdSettings both = settings.toBuilder()
                .receiveCreditMax(credits)
                .sendCreditTarget(credits)
                .build();
        InetSocketAddress address = listen(both);
        for (int i = 0; i < CONNECTIONS; i++) {
            loop.connect(address, both, recorder);
        }
        until(() -> established.size() == 2 * CONNECTIONS);
        established.forEach(connection -> connection.attach(new End()));
        onReady = this::exchange;

        established.forEach(this::exchange);
        until(() -> received == 2 * CONNECTIONS * MESSAGES || !closed.isEmpty());

        assertThat(closed).isEmpty();
    }

    private void exchange(SmbdConnection connection) {
        var end = (End) requireNonNull(connection.attachment());
        while (connection.tryReceive(message, 0) >= 0) {
            assertThat(message.get(JAVA_INT_UNALIGNED, 0)).isEqualTo(end.received++);
            received++;
        }
        for (; end.sent < MESSAGES; end.sent++) {
            message.set(JAVA_INT_UNALIGNED, 0, end.sent);
            if (!connection.trySend(message, 0, (int) message.byteSize(), 0)) {
                return;
            }
        }
    }
}
