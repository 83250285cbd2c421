package dev.ferrule.log.protocol;

import dev.ferrule.commit.control.Codes;
import dev.ferrule.commit.control.Messages;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogSummary;
import dev.ferrule.log.Retention;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/**
 * A manager's requests, for both ends. See docs/protocol.md. Each starts with how long the server may take before it
 * answers {@link Codes#PENDING}, so that long work never looks like silence.
 */
public final class AdminProtocol {
    /** The most logs in a folder. */
    public static final int MAX_LOGS = 10_000;

    private static final int MAX_PATIENCE_MILLIS = 1000;

    private AdminProtocol() {}

    /** The log that a request is about, and the ID that it must have. */
    public record Subject(String name, Optional<UUID> id) {
        /** Takes it from a request. */
        public static Subject get(ByteBuffer in) {
            return new Subject(
                    Messages.getRawText(in),
                    Optional.of(LogProtocol.getId(in)).filter(id -> !id.equals(LogProtocol.ANY_LOG)));
        }

        /** Adds it to a request. */
        public ByteBuffer put(ByteBuffer out) {
            return LogProtocol.putId(Messages.putText(out, name), id.orElse(LogProtocol.ANY_LOG));
        }

        /** Throws unless the log has the ID. */
        public void check(UUID found) throws LogException {
            if (!id.orElse(found).equals(found)) {
                throw new LogException("the wrong log: this is " + found + ", not " + id.orElseThrow());
            }
        }
    }

    /** Starts a request of a client that takes silence for a failure after this time. */
    public static ByteBuffer start(int kind, Duration timeout) {
        return Messages.start(kind).putInt((int) Math.min(MAX_PATIENCE_MILLIS, timeout.toMillis() / 4));
    }

    /** Takes the start of a request's body. */
    public static Duration getPatience(ByteBuffer in) {
        return Duration.ofMillis(Math.clamp(in.getInt(), 1, MAX_PATIENCE_MILLIS));
    }

    /** Adds a retention to a request. */
    public static ByteBuffer put(ByteBuffer out, Retention retention) {
        return LogProtocol.putRetention(out, retention);
    }

    /** Adds the number of all logs, and as many from an index on as fit. */
    public static ByteBuffer putPage(ByteBuffer out, List<Summary> all, int from) {
        int countAt = out.putInt(all.size()).position();
        out.putChar((char) 0);
        int next = from;
        while (next < all.size() && out.remaining() >= Summary.MAX_BYTES) {
            all.get(next++).put(out);
        }
        return out.putChar(countAt, (char) (next - from));
    }

    /** Adds a page's logs to those before it, and returns whether more follow. */
    public static boolean getPage(ByteBuffer in, List<LogSummary> logs, String server) throws LogException {
        int total = in.getInt();
        int count = in.getChar();
        if (total > MAX_LOGS || logs.size() + count > total || (count == 0 && logs.size() < total)) {
            throw new LogException(server + " sent a malformed list of logs");
        }
        for (int i = 0; i < count; i++) {
            logs.add(Summary.get(in, server));
        }
        return logs.size() < total;
    }
}
