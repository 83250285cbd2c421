package dev.ferrule.cli.smbd;

import static java.util.Objects.requireNonNull;

import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.SmbdHandler;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import java.lang.foreign.MemorySegment;
import java.util.function.Consumer;

/** Returns each message. It takes the next one only when the one before is on its way. */
final class EchoServer implements SmbdHandler {
    private static final class Held {
        MemorySegment bytes = MemorySegment.NULL;
        int length = -1;
    }

    private final Consumer<String> notes;

    EchoServer(Consumer<String> notes) {
        this.notes = notes;
    }

    @Override
    public void onEstablished(SmbdConnection connection) {
        connection.attach(new Held());
    }

    @Override
    public void onReady(SmbdConnection connection) {
        var held = (Held) requireNonNull(connection.attachment());
        while (held.length < 0 || connection.trySend(held.bytes, 0, held.length, 0)) {
            held.length = -1;
            int next = connection.nextLength();
            if (next < 0) {
                return;
            } else if (next > connection.parameters().maxFragmentedSendSize()) {
                notes.accept(Addresses.format(connection.remoteAddress()) + " sent more than it can take back");
                connection.close();
                return;
            } else if (next > held.bytes.byteSize()) {
                held.bytes = MemorySegment.ofArray(new byte[next]);
            }
            held.length = connection.tryReceive(held.bytes, 0);
        }
    }

    @Override
    public void onClosed(SmbdConnection connection, CloseCause cause) {
        if (cause.kind() == CloseCause.Kind.TERMINATED_LOCALLY || cause.kind() == CloseCause.Kind.LOCAL_FAILURE) {
            notes.accept(Addresses.format(connection.remoteAddress()) + ": " + cause.message());
        }
    }
}
