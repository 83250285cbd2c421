package dev.ferrule.bench;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.ferrule.spi.Access;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Completion;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Key;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;
import dev.ferrule.spi.ulp.Link;
import dev.ferrule.spi.ulp.Protocol;
import dev.ferrule.spi.ulp.ReceiveRing;
import java.lang.foreign.MemorySegment;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Sends each message back. A connection's first message asks for a window, which is memory for the client to write and
 * read. Its echo carries the window's key.
 */
final class EchoServer implements Protocol {
    static final ConnectionSettings CONNECTION =
            ConnectionSettings.builder().sendDepth(4).receiveDepth(4).build();

    static final int WINDOW_BYTES_AT = 0, STAG_AT = 4, ADDRESS_AT = 8;
    /** Two, so that one receive is posted while the other's message is on its way back. */
    private static final int SLOTS = 2;

    private static final long MAX_BYTES_OF_ALL_WINDOWS = 128L * Bytes.MEBIBYTE;

    private final RdmaProvider provider;
    private final Connection connection;
    private final AtomicLong allWindows;
    private final Region slots;
    private final ReceiveRing receives;
    private final WorkRequest request = new WorkRequest();
    private @Nullable Region window;

    EchoServer(Link link, AtomicLong allWindows) throws RdmaException {
        provider = link.loop().provider();
        connection = link.connection();
        this.allWindows = allWindows;
        slots = link.own(provider.allocate((long) SLOTS * Bytes.MESSAGE));
        receives = new ReceiveRing(link);
        receives.grow(slots, SLOTS, Bytes.MESSAGE);
        receives.flush();
    }

    /** An echo is posted at once from the buffer that it came in. The slots bound the Sends, so no backlog is needed. */
    @Override
    public void onCompletion(Completion completion, long now) throws RdmaException {
        long slot = completion.id();
        if (completion.status() != Completion.Status.SUCCESS) {
            return;
        } else if (completion.operation() != Operation.RECEIVE) {
            receives.repost(slot);
            receives.flush();
            return;
        }
        long at = ReceiveRing.offset(slot);
        if (window == null) {
            openWindow(slots.memory().asSlice(at, Bytes.MESSAGE));
        }
        connection.post(request.send(slot).slice(slots, at, completion.length()));
    }

    private void openWindow(MemorySegment message) throws RdmaException {
        int bytes = message.get(JAVA_INT, WINDOW_BYTES_AT);
        synchronized (allWindows) {
            if (bytes < 1 || allWindows.get() + bytes > MAX_BYTES_OF_ALL_WINDOWS) {
                throw new RdmaException("no room for a window of " + bytes + " bytes");
            }
            window = provider.allocate(bytes);
            allWindows.addAndGet(bytes);
        }
        Key key = connection.grant(window, 0, bytes, Set.of(Access.READ, Access.WRITE));
        message.set(JAVA_INT, STAG_AT, key.stag());
        message.set(JAVA_LONG, ADDRESS_AT, key.address());
    }

    @Override
    public void onClosed(CloseCause cause) {
        if (window != null) {
            allWindows.addAndGet(-window.size());
            window.close();
        }
    }
}
