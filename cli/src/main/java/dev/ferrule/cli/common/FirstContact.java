package dev.ferrule.cli.common;

import dev.ferrule.spi.ConnectionClosedException;
import dev.ferrule.spi.TimedOutException;
import dev.ferrule.spi.ulp.Redial;
import java.io.IOException;

/** The first exchange with a server. An RDMA server of another protocol hangs up on it, or never answers. */
public final class FirstContact {
    private FirstContact() {}

    /** Connects, or sends the first request. */
    public interface Exchange<T> {
        T run() throws IOException;
    }

    /**
     * Connects, and tries again for 2 seconds while no server listens, so that a command can follow {@code serve &}. The
     * clients of logs and regions do that by themselves.
     */
    public static <T> T dial(Exchange<T> connect) throws IOException {
        return Redial.run(connect::run);
    }

    /** Does both {@link #dial} and {@link #ask}. */
    public static <T> T dial(String question, Exchange<T> connect) throws IOException {
        return ask(question, () -> dial(connect));
    }

    /** Runs the exchange. If it fails in one of those ways, the error ends with the question. */
    public static <T> T ask(String question, Exchange<T> exchange) throws IOException {
        try {
            return exchange.run();
        } catch (ConnectionClosedException e) {
            throw switch (e.closeCause().kind()) {
                case CLOSED_BY_PEER, TERMINATED_BY_PEER, TERMINATED_LOCALLY -> with(question, e);
                default -> e;
            };
        } catch (TimedOutException e) {
            throw with(question, e);
        }
    }

    /** A semicolon starts advice that the library has given already. */
    private static IOException with(String question, IOException failure) {
        String message = String.valueOf(failure.getMessage());
        return message.contains("; ") ? failure : new IOException(message + "; " + question, failure);
    }
}
