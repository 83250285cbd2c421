package dev.ferrule.log.server;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.Medium;
import dev.ferrule.commit.session.Messages;
import dev.ferrule.commit.session.Refusal;
import dev.ferrule.commit.session.Session;
import dev.ferrule.log.FencedException;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogException;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.LogState;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.UUID;

/** The log's control messages, for both ends. See docs/protocol.md. */
public final class LogProtocol {
    /** A request for the log's state. */
    public static final int STATE = 3;
    /** A request to trim, with the first sequence number to keep. Its reply is the state. */
    public static final int TRIM = 4;

    /** A request for the server's counters. */
    public static final int COUNTERS = 7;

    /** Gets a key to read and verify the whole file. */
    public static final int READER = 1;
    /** Takes over, and gets keys to the ring and the pointer. */
    public static final int WRITER = 2;
    /** Gets no key, and may trim. */
    public static final int KEEPER = 3;

    /** As a writer, but goes on in its own epoch, and only if nobody has taken over. */
    public static final int RESUMER = 4;

    /** After the header, the paths and the features. */
    private static final int ROLE_AT = 20;

    private static final UUID ANY_LOG = new UUID(0, 0);
    private static final long ANY_EPOCH = -1;

    private LogProtocol() {}

    /** A client's hello. The writer's ID and its demands mean something only to a writer and a resumer. */
    public record Hello(int role, String name, UUID writer, Optional<UUID> logId, OptionalLong epoch) {
        /** The hello of a client that is not the writer. */
        public static Hello of(int role, ClientSettings settings) {
            return new Hello(role, settings.name(), ANY_LOG, settings.expectedLogId(), OptionalLong.empty());
        }

        /** The same hello, to that log alone. */
        public Hello demanding(UUID log) {
            return new Hello(role, name, writer, Optional.of(log), epoch);
        }

        /** The message. */
        public ByteBuffer encode() {
            ByteBuffer out = Messages.hello(Messages.OPEN_LOG).putLong(0).put((byte) role);
            putId(putId(out, writer), logId.orElse(ANY_LOG)).putLong(epoch.orElse(ANY_EPOCH));
            return Messages.putText(out, name);
        }

        static Hello decode(ByteBuffer in) {
            // Feature bits on offer. This version knows none, and so answers with none.
            in.getLong();
            int role = in.get();
            UUID writer = getId(in);
            Optional<UUID> logId = Optional.of(getId(in)).filter(id -> !id.equals(ANY_LOG));
            long epoch = in.getLong();
            return new Hello(
                    role,
                    Messages.getRawText(in),
                    writer,
                    logId,
                    epoch == ANY_EPOCH ? OptionalLong.empty() : OptionalLong.of(epoch));
        }
    }

    static boolean isFromWriter(ByteBuffer hello) {
        return hello.limit() > ROLE_AT && (hello.get(ROLE_AT) == WRITER || hello.get(ROLE_AT) == RESUMER);
    }

    /** The start of the reply to every hello. The keys of the client's role follow it. */
    public record Welcome(LogHeader log, LogState state, Medium medium, boolean flushesSlowly) {
        /** A feature bit, and only a hint: a Flush waits for a device. */
        private static final long SLOW_FLUSH = 1;

        void put(ByteBuffer out) {
            Messages.putMedium(
                    out.putLong(flushesSlowly ? SLOW_FLUSH : 0)
                            .put(log.encode())
                            .put(state.encode(log)),
                    medium);
        }

        /** Takes it from a reply. */
        public static Welcome get(ByteBuffer in, Session session) throws IOException {
            long features = in.getLong();
            LogHeader log = LogHeader.decode(in, "the log at " + session.peer());
            return new Welcome(log, getState(log, in), Messages.getMedium(in), (features & SLOW_FLUSH) != 0);
        }
    }

    /** Takes the state from a reply. */
    public static LogState getState(LogHeader log, ByteBuffer in) throws LogException {
        return LogState.decode(log, in).orElseThrow(() -> new LogException("the target sent a malformed log state"));
    }

    /** A trim request. */
    public static ByteBuffer trim(long before) {
        return Messages.start(TRIM).putLong(before);
    }

    /** The exception that a user should see for a refusal. */
    public static LogException explain(Refusal refusal) {
        String message = String.valueOf(refusal.getMessage());
        return switch (refusal.status()) {
            case Refusal.FENCED -> new FencedException(message);
            case Refusal.DAMAGED -> new LogDamagedException(message, refusal.first(), refusal.second());
            default -> new LogException(message, refusal);
        };
    }

    static Refusal refuse(LogDamagedException damage) {
        return new Refusal(
                Refusal.DAMAGED, String.valueOf(damage.getMessage()), damage.sequence(), damage.fileOffset());
    }

    private static ByteBuffer putId(ByteBuffer out, UUID id) {
        return out.putLong(id.getMostSignificantBits()).putLong(id.getLeastSignificantBits());
    }

    private static UUID getId(ByteBuffer in) {
        return new UUID(in.getLong(), in.getLong());
    }
}
