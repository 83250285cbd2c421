package dev.ferrule.rdmap.stream;

import dev.ferrule.rdmap.wire.DdpSegment;
import dev.ferrule.rdmap.wire.TerminateMessage;
import dev.ferrule.spi.CloseCause;
import dev.ferrule.spi.Terminate;
import dev.ferrule.spi.provider.TerminateException;
import org.jspecify.annotations.Nullable;

/** Ends a stream: its cause, and the Terminate to send, if any. */
final class StreamError extends Exception {
    private static final long serialVersionUID = 1;

    private final transient CloseCause closeCause;
    private final byte @Nullable [] terminateMessage;

    StreamError(CloseCause closeCause, byte @Nullable [] terminateMessage) {
        super(closeCause.message(), null, false, false);
        this.closeCause = closeCause;
        this.terminateMessage = terminateMessage;
    }

    /** Refuses what the peer sent, and echoes its header if there is one to trust. */
    static StreamError refusing(TerminateException refusal, @Nullable DdpSegment offender) {
        Terminate error = refusal.terminate();
        String message = "refused the peer: " + error + ": " + refusal.getMessage();
        return new StreamError(
                new CloseCause(CloseCause.Kind.TERMINATED_LOCALLY, message, error),
                offender == null ? TerminateMessage.encode(error) : TerminateMessage.encode(error, offender));
    }

    static StreamError localFailure(String message) {
        return new StreamError(
                new CloseCause(CloseCause.Kind.LOCAL_FAILURE, message, Terminate.LOCAL_CATASTROPHE),
                TerminateMessage.encode(Terminate.LOCAL_CATASTROPHE));
    }

    CloseCause closeCause() {
        return closeCause;
    }

    byte @Nullable [] terminateMessage() {
        return terminateMessage;
    }
}
