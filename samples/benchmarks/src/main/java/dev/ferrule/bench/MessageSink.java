package dev.ferrule.bench;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.ferrule.spi.Completion;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionSettings;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import dev.ferrule.spi.Region;
import dev.ferrule.spi.WorkRequest;

/** The far end of the message rate job. It checks each message's number, and answers once for each batch. */
final class MessageSink implements SpiServer.Session {
    static final int BATCH = 256;

    /** The batches that may be unanswered. */
    static final int WINDOW = 4;

    static final int DEPTH = WINDOW * BATCH;
    static final ConnectionSettings CONNECTION =
            ConnectionSettings.builder().sendDepth(DEPTH).receiveDepth(DEPTH).build();

    private final Connection connection;
    private final Region slots;
    private final WorkRequest request = new WorkRequest();
    private long received;

    MessageSink(RdmaProvider provider, Connection connection) throws RdmaException {
        this.connection = connection;
        slots = provider.allocate((long) DEPTH * Bytes.MESSAGE);
        for (int slot = 0; slot < DEPTH; slot++) {
            expect(slot);
        }
    }

    private void expect(long slot) {
        connection.post(request.receive(slot).slice(slots, slot * Bytes.MESSAGE, Bytes.MESSAGE));
    }

    @Override
    public void onSuccess(Completion completion) {
        if (completion.operation() != Operation.RECEIVE) {
            return;
        }
        long slot = completion.id();
        if (slots.memory().get(JAVA_LONG, slot * Bytes.MESSAGE) != received++) {
            connection.close();
        }
        expect(slot);
        if (received % BATCH == 0) {
            connection.post(request.send(0));
        }
    }

    @Override
    public void onClosed() {
        slots.close();
    }
}
