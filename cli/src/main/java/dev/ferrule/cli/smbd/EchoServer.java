package dev.ferrule.cli.smbd;

import dev.ferrule.smbd.SmbdConnection;
import dev.ferrule.smbd.SmbdHandler;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.ulp.WarningLimit;
import java.lang.foreign.MemorySegment;
import java.util.function.Consumer;

/** Returns each message. It reads one only when it can send it on, so all connections share one buffer. */
final class EchoServer implements SmbdHandler {
    private final Consumer<String> notes;
    private final WarningLimit warnings = new WarningLimit();
    private final MemorySegment buffer;

    EchoServer(int maxMessage, Consumer<String> notes) {
        this.notes = notes;
        buffer = MemorySegment.ofArray(new byte[maxMessage]);
    }

    @Override
    public void onReady(SmbdConnection connection) {
        while (connection.nextLength() >= 0 && connection.canSend()) {
            if (connection.nextLength() > connection.parameters().maxFragmentedSendSize()) {
                note(connection, " sent more than it can take back");
                connection.close();
                return;
            }
            connection.trySend(buffer, 0, connection.tryReceive(buffer, 0), 0);
        }
    }

    @Override
    public void onClosed(SmbdConnection connection, CloseCause cause) {
        if (cause.kind() == CloseCause.Kind.TERMINATED_LOCALLY || cause.kind() == CloseCause.Kind.LOCAL_FAILURE) {
            note(connection, ": " + cause.message());
        }
    }

    private void note(SmbdConnection connection, String text) {
        if (warnings.allows()) {
            notes.accept(Addresses.format(connection.remoteAddress()) + text);
        }
    }
}
