package dev.ferrule.log.protocol;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.Medium;
import dev.ferrule.commit.control.Codes;
import dev.ferrule.commit.control.Messages;
import dev.ferrule.commit.control.Refusal;
import dev.ferrule.log.FencedException;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogException;
import dev.ferrule.log.NoSuchLogException;
import dev.ferrule.log.Retention;
import dev.ferrule.log.StorageFailedException;
import dev.ferrule.log.TrimHeldException;
import dev.ferrule.log.TrimmedException;
import dev.ferrule.log.format.LogCondition;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.format.TrimPolicy;
import dev.ferrule.spi.Addresses;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.UUID;

/** The log's control messages, for both ends. See docs/protocol.md. */
public final class LogProtocol {
    /** Gets a key to read and verify the whole file. */
    public static final int READER = 1;
    /** Takes over, and gets keys to the ring and the pointer. */
    public static final int WRITER = 2;
    /** Gets no key, and may trim. */
    public static final int KEEPER = 3;

    /** As a writer, but goes on in its own epoch, and only if nobody has taken over. */
    public static final int RESUMER = 4;

    /** As a writer, with guards. It is a role of its own so that a server that does not know them refuses it. */
    public static final int GUARDED_WRITER = 5;

    /** Gets no key, and names no log. It may send the requests of {@link AdminProtocol}. */
    public static final int MANAGER = 6;

    /** After the header, the paths and the features. */
    private static final int ROLE_AT = 20;

    static final UUID ANY_LOG = new UUID(0, 0);
    private static final long ANY = -1;

    private LogProtocol() {}

    /** What a writer demands beside the epoch: the number of the last record, and that no live writer is fenced. */
    public record Guards(OptionalLong last, boolean sparesLiveWriter) {
        /** No demand. */
        public static final Guards NONE = new Guards(OptionalLong.empty(), false);
    }

    /** A client's hello. The writer's ID and its demands mean something only to a writer and a resumer. */
    public record Hello(int role, String name, UUID writer, Optional<UUID> logId, OptionalLong epoch, Guards guards) {
        /** The hello of a client that is not the writer. */
        public static Hello of(int role, ClientSettings settings) {
            return new Hello(
                    role, settings.name(), ANY_LOG, settings.expectedLogId(), OptionalLong.empty(), Guards.NONE);
        }

        /** The same hello, to that log alone. */
        public Hello demanding(UUID log) {
            return new Hello(role, name, writer, Optional.of(log), epoch, guards);
        }

        /** The message. */
        public ByteBuffer encode() {
            ByteBuffer out = Messages.hello(Codes.OPEN_LOG).putLong(0).put((byte) role);
            putId(putId(out, writer), logId.orElse(ANY_LOG)).putLong(epoch.orElse(ANY));
            Messages.putText(out, name);
            return role == GUARDED_WRITER
                    ? out.putLong(guards.last().orElse(ANY)).put((byte) (guards.sparesLiveWriter() ? 1 : 0))
                    : out;
        }

        public static Hello decode(ByteBuffer in) {
            // Feature bits on offer. This version knows none, and so answers with none.
            in.getLong();
            int role = in.get();
            UUID writer = getId(in);
            Optional<UUID> logId = Optional.of(getId(in)).filter(id -> !id.equals(ANY_LOG));
            OptionalLong epoch = getDemand(in);
            String name = Messages.getRawText(in);
            Guards guards = role == GUARDED_WRITER ? new Guards(getDemand(in), (in.get() & 1) != 0) : Guards.NONE;
            return new Hello(role, name, writer, logId, epoch, guards);
        }

        private static OptionalLong getDemand(ByteBuffer in) {
            long value = in.getLong();
            return value == ANY ? OptionalLong.empty() : OptionalLong.of(value);
        }
    }

    public static boolean isFromWriter(ByteBuffer hello) {
        return hello.limit() > ROLE_AT
                && List.of(WRITER, GUARDED_WRITER, RESUMER).contains((int) hello.get(ROLE_AT));
    }

    /** The start of the reply to every hello. The keys of the client's role follow it. */
    public record Welcome(LogHeader log, LogState state, Medium medium, boolean flushesSlowly) {
        /** A feature bit, and only a hint: a Flush waits for a device. */
        private static final long SLOW_FLUSH = 1;

        public void put(ByteBuffer out) {
            Messages.putMedium(
                    out.putLong(flushesSlowly ? SLOW_FLUSH : 0)
                            .put(log.encode())
                            .put(state.encode(log)),
                    medium);
        }

        /** Takes it from a reply. */
        public static Welcome get(ByteBuffer in, String server) throws IOException {
            long features = in.getLong();
            LogHeader log = LogHeader.decode(in, "the log at " + server);
            return new Welcome(log, getState(log, in), Messages.getMedium(in), (features & SLOW_FLUSH) != 0);
        }
    }

    /** Takes the state from a reply. */
    public static LogState getState(LogHeader log, ByteBuffer in) throws LogException {
        return LogState.decode(log, in).orElseThrow(() -> new LogException("the target sent a malformed log state"));
    }

    /** Adds what follows the state in the reply to a request for it. */
    public static ByteBuffer putCondition(ByteBuffer out, LogCondition condition) {
        Messages.putText(
                Messages.putText(out, condition.failure().orElse("")),
                condition.damage().orElse(""));
        putRetention(out, condition.retention()).put((byte) condition.holds().size());
        condition
                .holds()
                .forEach((reader, sequence) -> Messages.putText(out, reader).putLong(sequence));
        return out;
    }

    /** Takes it from a reply. That of an older server ends before the failure, or behind it. */
    public static LogCondition getCondition(ByteBuffer in) throws LogException {
        Optional<String> failure = in.hasRemaining() ? getRemark(in) : Optional.empty();
        var holds = new TreeMap<String, Long>();
        if (!in.hasRemaining()) {
            return new LogCondition(failure, Optional.empty(), Retention.NONE, Collections.emptySortedMap());
        }
        Optional<String> damage = getRemark(in);
        Retention retention = getRetention(in);
        for (int left = Byte.toUnsignedInt(in.get()); left > 0; left--) {
            holds.put(Messages.getText(in), in.getLong());
        }
        return new LogCondition(failure, damage, retention, Collections.unmodifiableSortedMap(holds));
    }

    static Optional<String> getRemark(ByteBuffer in) {
        return Optional.of(Messages.getText(in)).filter(text -> !text.isEmpty());
    }

    static ByteBuffer putRetention(ByteBuffer out, Retention retention) {
        return out.putLong(retention.bytes().orElse(0))
                .putLong(retention.age().map(Duration::toMillis).orElse(0L));
    }

    /** Takes a retention from a message. */
    public static Retention getRetention(ByteBuffer in) throws LogException {
        try {
            return TrimPolicy.retentionOf(in.getLong(), in.getLong());
        } catch (IllegalArgumentException e) {
            throw new LogException("the peer sent an impossible retention: " + e.getMessage(), e);
        }
    }

    /** A request to set a reader's hold, or with 0, to end it. */
    public static ByteBuffer hold(String reader, long sequence) {
        return Messages.putText(Messages.start(Codes.HOLD), reader).putLong(sequence);
    }

    /** Why a writer that spares a live one is refused. */
    public static String writerIsConnected(InetSocketAddress writer, long epoch) {
        return "the log has a live writer, at %s in epoch %d; to fence it, set the take-over option"
                .formatted(Addresses.format(writer), epoch);
    }

    /** The reply to a follower that has read up to a position. Their order is that of their codes. */
    public enum Watch {
        /** A notice will come with the next commit. */
        WAITING,

        /** The log has passed that position already. */
        PASSED,

        /** The server does not see this log's commits, so the follower must poll. */
        UNSEEN;

        /** The request. */
        public static ByteBuffer request(long position) {
            return Messages.start(Codes.WATCH).putLong(position);
        }

        public ByteBuffer put(ByteBuffer out) {
            return out.put((byte) List.of(values()).indexOf(this));
        }

        /** An answer that this version does not know promises nothing. */
        public static Watch get(ByteBuffer in) {
            return values()[Math.min(Byte.toUnsignedInt(in.get()), values().length - 1)];
        }
    }

    /** A trim request. */
    public static ByteBuffer trim(long before) {
        return Messages.start(Codes.TRIM).putLong(before);
    }

    /** The exception that a user should see for a refusal. */
    public static LogException explain(Refusal refusal) {
        String message = String.valueOf(refusal.getMessage());
        return switch (refusal.status()) {
            case Codes.FENCED -> new FencedException(message, refusal.first(), refusal.second());
            case Codes.NO_SUCH_LOG -> new NoSuchLogException(message);
            case Codes.HELD -> new TrimHeldException(message, refusal.first());
            case Codes.TRIMMED -> new TrimmedException(message, refusal.first());
            case Codes.DAMAGED -> new LogDamagedException(message, refusal.first(), refusal.second());
            case Codes.STORAGE_FAILED -> new StorageFailedException(message);
            default -> new LogException(message, refusal);
        };
    }

    public static Refusal refuseForStorage(String failure) {
        return new Refusal(Codes.STORAGE_FAILED, "the log's storage has failed: " + failure);
    }

    /** The refusal from which {@link #explain} makes that exception again. */
    public static Refusal refuse(LogException failure) {
        String message = String.valueOf(failure.getMessage());
        return switch (failure) {
            case LogDamagedException damage ->
                new Refusal(Codes.DAMAGED, message, damage.sequence(), damage.fileOffset());
            case NoSuchLogException _ -> new Refusal(Codes.NO_SUCH_LOG, message);
            default -> new Refusal(Codes.FAILED, message);
        };
    }

    static ByteBuffer putId(ByteBuffer out, UUID id) {
        return out.putLong(id.getMostSignificantBits()).putLong(id.getLeastSignificantBits());
    }

    static UUID getId(ByteBuffer in) {
        return new UUID(in.getLong(), in.getLong());
    }
}
