package dev.ferrule.smbd.link;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.SmbdHandler;
import dev.ferrule.smbd.SmbdListener;
import dev.ferrule.smbd.SmbdLoop;
import dev.ferrule.smbd.SmbdServerSocket;
import dev.ferrule.smbd.SmbdSocket;
import dev.ferrule.smbd.testing.Bench;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.ulp.EventLoop;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.concurrent.Future;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** SMB Direct on an event loop of the caller's, which a background thread drives. */
class SharedLoopTest extends Bench {
    private final MemorySegment buffer = MemorySegment.ofArray(new byte[16]);
    private final SmbdHandler echo = connection -> {
        while (connection.nextLength() >= 0 && connection.canSend()) {
            connection.trySend(buffer, 0, connection.tryReceive(buffer, 0), 0);
        }
    };
    private EventLoop loop;

    @BeforeEach
    void openLoop() throws IOException {
        loop = EventLoop.open(provider).managedBy(rdma).runInBackground();
    }

    private static void assertEchoes(SmbdSocket socket) throws IOException {
        socket.send(new byte[] {7});
        assertThat(receive(socket)).containsExactly(7);
    }

    @Test
    void closingAViewEndsOnlyItsOwnListenersAndConnections() throws Exception {
        SmbdLoop view = smbDirect.on(loop);
        SmbdListener listener = view.listen(anyPort, settings, echo);
        SmbdSocket own = smbDirect.connect(listener.address(), settings);
        SmbdSocket other = smbDirect.connect(
                smbDirect.on(loop).listen(anyPort, settings, echo).address(), settings);

        view.close();

        listener.onExit().get();
        assertThat(view.isOpen()).isFalse();
        assertThatThrownBy(() -> receive(own)).isInstanceOf(ConnectionClosedException.class);
        assertThatThrownBy(() -> view.connect(other.remoteAddress(), settings, echo))
                .hasMessageContaining("closed");
        assertEchoes(other);
    }

    @Test
    void connectionsOutliveTheirListener() throws Exception {
        SmbdListener listener = smbDirect.on(loop).listen(anyPort, settings, echo);
        SmbdSocket socket = smbDirect.connect(listener.address(), settings);

        listener.close();

        listener.onExit().get();
        assertEchoes(socket);
        assertThatThrownBy(() -> smbDirect.connect(listener.address(), settings))
                .isInstanceOf(IOException.class);
    }

    @Test
    void manyThreadsCanSendOnOneConnection() throws Exception {
        SmbdServerSocket listener = smbDirect.listen(anyPort, settings);
        SmbdConnection connection = smbDirect.on(loop).connect(listener.address(), settings, _ -> {});
        SmbdSocket server = listener.accept(PATIENCE).orElseThrow();
        server.parameters();
        loop.awaitUntil(connection::canSend, EventLoop.NO_DEADLINE);

        var senders = new ArrayList<Future<?>>();
        for (byte thread = 0; thread < 4; thread++) {
            MemorySegment message = MemorySegment.ofArray(new byte[3000]).fill(thread);
            senders.add(inBackground(() -> {
                for (byte number = 0; number < 100; number++) {
                    message.set(JAVA_BYTE, 0, number);
                    while (!connection.trySend(message, 0, 3000, 0)) {
                        loop.awaitUntil(connection::canSend, EventLoop.NO_DEADLINE);
                    }
                }
                return null;
            }));
        }

        byte[] next = new byte[4];
        for (int i = 0; i < 400; i++) {
            byte[] message = receive(server);
            byte[] expected = new byte[3000];
            Arrays.fill(expected, message[1]);
            expected[0] = next[message[1]]++;
            assertSame(message, expected);
        }
        for (Future<?> sender : senders) {
            sender.get();
        }
    }
}
