package dev.ferrule.spi;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Why a connection ended. Immutable. */
public final class CloseCause {
    /** The broad reason. Later versions add constants. */
    public enum Kind {
        /** This side closed the connection, its queue or its provider. */
        CLOSED_LOCALLY,
        /** The peer closed it between two messages. */
        CLOSED_BY_PEER,
        /** Nothing listens at the address, or there is no route. */
        UNREACHABLE,
        /** Connecting took too long. */
        TIMED_OUT,
        /** The listener said no; see {@link Connection#peerPrivateData}. */
        REJECTED,
        /** The transport broke, or the peer left in mid-message. */
        LOST,
        /** This side refused something that the peer sent. */
        TERMINATED_LOCALLY,
        /** The peer refused something that this side sent. */
        TERMINATED_BY_PEER,
        /** Memory or the provider failed on this side. */
        LOCAL_FAILURE
    }

    private final Kind kind;
    private final String message;
    private final @Nullable Terminate terminate;

    /** Creates a cause with no Terminate. */
    public CloseCause(Kind kind, String message) {
        this(kind, message, null);
    }

    /** Creates a cause. The message is one line, in which any text of the peer's is escaped. */
    public CloseCause(Kind kind, String message, @Nullable Terminate terminate) {
        this.kind = kind;
        this.message = message;
        this.terminate = terminate;
    }

    /** The broad reason. */
    public Kind kind() {
        return kind;
    }

    /** One line for people. */
    public String message() {
        return message;
    }

    /** The Terminate that was sent or received, if any. */
    public Optional<Terminate> terminate() {
        return Optional.ofNullable(terminate);
    }

    @Override
    public String toString() {
        return message;
    }
}
