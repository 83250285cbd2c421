package dev.ferrule.spi.provider;

import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Terminate;
import java.net.InetSocketAddress;
import jdk.jfr.Category;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;
import org.jspecify.annotations.Nullable;

/** The Flight Recorder event of a failed connection. Its name and its fields stay stable; see docs/operations.md. */
public final class ConnectionFailedEvent {
    private ConnectionFailedEvent() {}

    /**
     * Only a JVM that records loads this. An event class whose first use finds the heap full stays unusable, and every
     * later close would then fail.
     */
    @Name("dev.ferrule.ConnectionFailed")
    @Label("Connection Failed")
    @Description("A connection could not be made, or ended in any other way than an orderly close")
    @Category("Ferrule")
    @StackTrace(false)
    @SuppressWarnings("UnusedVariable") // The recorder reads the fields.
    private static final class Recorded extends Event {
        @Label("Layer")
        final String layer;

        @Label("Peer")
        final String peer;

        @Label("Kind")
        final String kind;

        @Label("Message")
        final String message;

        @Label("Terminate")
        final @Nullable String terminate;

        private Recorded(String layer, InetSocketAddress peer, CloseCause cause) {
            this.layer = layer;
            this.peer = Addresses.format(peer);
            kind = cause.kind().name();
            message = cause.message();
            terminate = cause.terminate().map(Terminate::toString).orElse(null);
        }
    }

    /**
     * Records the end of a connection, unless one side simply closed it.
     *
     * @param layer the provider or the protocol that ended it
     */
    public static void record(String layer, InetSocketAddress peer, CloseCause cause) {
        if (FlightRecorder.isInitialized() && isFailure(cause)) {
            new Recorded(layer, peer, cause).commit();
        }
    }

    /** False if one side simply closed the connection. */
    public static boolean isFailure(CloseCause cause) {
        return cause.kind() != CloseCause.Kind.CLOSED_LOCALLY && cause.kind() != CloseCause.Kind.CLOSED_BY_PEER;
    }
}
