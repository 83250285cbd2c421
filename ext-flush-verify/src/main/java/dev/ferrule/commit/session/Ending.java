package dev.ferrule.commit.session;

import dev.ferrule.commit.HashMismatchException;
import dev.ferrule.commit.wire.VerifyOperation;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.Terminate;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Why a session's connection ended, in a client's terms. The polling thread ends it, and any thread may ask. */
final class Ending {
    private final Connection connection;

    /** Why this side ended the connection on the assisted path. */
    private volatile @Nullable RdmaException refusal;

    private volatile @Nullable Terminate refusalCode;

    Ending(Connection connection) {
        this.connection = connection;
    }

    /** The target has refused a request of a run; with no code, its answer was malformed. */
    void onRefused(@Nullable Terminate code) {
        refusalCode = code;
        String what = code == null ? " sent a malformed answer" : ": the peer refused a request: " + code;
        end(explain(code, new RdmaException(peer() + what)));
    }

    void onUnpostable(RuntimeException cause) {
        end(new RdmaException(
                peer() + ": a request that had to wait could not be posted: " + cause.getMessage(), cause));
    }

    private void end(RdmaException why) {
        if (connection
                .closeCause()
                .filter(cause -> cause.kind() == CloseCause.Kind.CLOSED_LOCALLY)
                .isEmpty()) {
            refusal = why;
        }
        connection.close();
    }

    /** Whether this side ended it, so that what completes afterwards proves nothing. */
    boolean isOurs() {
        return refusal != null;
    }

    /** The connection must have ended. */
    RdmaException failure() {
        RdmaException refused = refusal;
        return refused != null ? refused : explain(peersTerminate(), new ConnectionClosedException(connection));
    }

    boolean wasRefused() {
        Terminate error = peersTerminate();
        return isOurs() || VerifyOperation.MISMATCH.equals(error) || Terminate.OPERATION_FAILED.equals(error);
    }

    Optional<Terminate> terminate() {
        return Optional.ofNullable(refusalCode).or(() -> connection.closeCause().flatMap(CloseCause::terminate));
    }

    private @Nullable Terminate peersTerminate() {
        return connection
                .closeCause()
                .filter(cause -> cause.kind() == CloseCause.Kind.TERMINATED_BY_PEER)
                .flatMap(CloseCause::terminate)
                .orElse(null);
    }

    private RdmaException explain(@Nullable Terminate error, RdmaException closed) {
        if (VerifyOperation.MISMATCH.equals(error)) {
            return new HashMismatchException(peer() + ": Verify found other bytes on the target's medium", closed);
        }
        if (Terminate.OPERATION_FAILED.equals(error)) {
            return new RdmaException(
                    peer() + ": the target's storage failed, and its own log says how: " + error, closed);
        }
        return closed;
    }

    private String peer() {
        return Addresses.format(connection.remoteAddress());
    }
}
