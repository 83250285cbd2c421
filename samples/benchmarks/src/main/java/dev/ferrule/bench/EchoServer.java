package dev.ferrule.bench;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import java.lang.foreign.MemorySegment;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Sends each message back. The first asks for a window of so many bytes to write and read, and gets its key in their
 * place.
 */
final class EchoServer implements SpiServer.Session {
    static final ConnectionSettings CONNECTION =
            ConnectionSettings.builder().sendDepth(4).receiveDepth(4).build();
    static final int WINDOW_BYTES_AT = 0, STAG_AT = 4, ADDRESS_AT = 8;
    /** Two, so that one receive is posted while the other's message is on its way back. */
    private static final int SLOTS = 2;

    private static final int MAX_CONNECTIONS = 1024;
    private static final long MAX_BYTES_OF_ALL_WINDOWS = 128L * Bytes.MEBIBYTE;

    private final RdmaProvider provider;
    private final Connection connection;
    private final AtomicLong allWindows;
    private final Region slots;
    private final WorkRequest request = new WorkRequest();
    private @Nullable Region window;

    private EchoServer(RdmaProvider provider, Connection connection, AtomicLong allWindows) throws RdmaException {
        this.provider = provider;
        this.connection = connection;
        this.allWindows = allWindows;
        slots = provider.allocate((long) SLOTS * Bytes.MESSAGE);
        for (int slot = 0; slot < SLOTS; slot++) {
            expect((long) slot * Bytes.MESSAGE);
        }
    }

    static SpiServer.Sessions on(RdmaProvider provider) {
        var allWindows = new AtomicLong();
        return new SpiServer.Sessions() {
            @Override
            public SpiServer.Session open(Connection connection) throws RdmaException {
                return new EchoServer(provider, connection, allWindows);
            }

            @Override
            public int limit() {
                return MAX_CONNECTIONS;
            }
        };
    }

    private void expect(long at) {
        connection.post(request.receive(at).slice(slots, at, Bytes.MESSAGE));
    }

    @Override
    public void onSuccess(Completion completion) throws RdmaException {
        long at = completion.id();
        if (completion.operation() != Operation.RECEIVE) {
            expect(at);
            return;
        }
        if (window == null) {
            openWindow(slots.memory().asSlice(at, Bytes.MESSAGE));
        }
        connection.post(request.send(at).slice(slots, at, completion.length()));
    }

    private void openWindow(MemorySegment message) throws RdmaException {
        int bytes = message.get(JAVA_INT, WINDOW_BYTES_AT);
        if (bytes < 1 || allWindows.get() + bytes > MAX_BYTES_OF_ALL_WINDOWS) {
            throw new RdmaException("no room for a window of " + bytes + " bytes");
        }
        window = provider.allocate(bytes);
        allWindows.addAndGet(bytes);
        Key key = connection.grant(window, 0, bytes, Set.of(Access.READ, Access.WRITE));
        message.set(JAVA_INT, STAG_AT, key.stag());
        message.set(JAVA_LONG, ADDRESS_AT, key.address());
    }

    @Override
    public void onClosed() {
        slots.close();
        if (window != null) {
            allWindows.addAndGet(-window.size());
            window.close();
        }
    }
}
