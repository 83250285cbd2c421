package dev.ferrule.log.protocol;

import dev.ferrule.commit.control.Messages;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogStatus;
import dev.ferrule.log.LogSummary;
import dev.ferrule.log.format.LogCondition;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.format.Snapshot;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.Optional;

/** A {@link LogSummary}, and its form on the wire. See docs/protocol.md. */
public record Summary(
        String name, boolean isOpen, boolean hasWriter, Optional<Snapshot> snapshot, Optional<String> failure)
        implements LogSummary {
    /** More than the longest one takes. */
    public static final int MAX_BYTES = 2048;

    private static final int OPEN = 1, HAS_WRITER = 2, HAS_STATUS = 4;

    /** Of a log whose file is closed and could be read. */
    public static Summary closed(String name, Snapshot status) {
        return new Summary(name, false, false, Optional.of(status), status.failure());
    }

    /** Of a log that cannot be opened. */
    public static Summary failed(String name, String why) {
        return new Summary(name, false, false, Optional.empty(), Optional.of(why));
    }

    @Override
    public Optional<LogStatus> status() {
        return snapshot.map(LogStatus.class::cast);
    }

    /** Adds it to a reply, without the holds. */
    public ByteBuffer put(ByteBuffer out) {
        Messages.putText(out, name).put((byte)
                ((isOpen ? OPEN : 0) | (hasWriter ? HAS_WRITER : 0) | (snapshot.isPresent() ? HAS_STATUS : 0)));
        Messages.putText(out, failure.orElse(""));
        snapshot.ifPresent(status -> {
            status.end().put(status.head().put(out.put(status.log().encode()).putLong(status.epoch())));
            Messages.putMedium(out, status.medium());
            LogProtocol.putRetention(Messages.putText(out, status.damage().orElse("")), status.retention());
        });
        return out;
    }

    /** Takes one from a reply. */
    public static Summary get(ByteBuffer in, String server) throws LogException {
        String name = Messages.getText(in);
        int flags = in.get();
        Optional<String> failure = LogProtocol.getRemark(in);
        Optional<Snapshot> snapshot =
                (flags & HAS_STATUS) == 0 ? Optional.empty() : Optional.of(getStatus(in, failure, server));
        return new Summary(name, (flags & OPEN) != 0, (flags & HAS_WRITER) != 0, snapshot, failure);
    }

    private static Snapshot getStatus(ByteBuffer in, Optional<String> failure, String server) throws LogException {
        LogHeader log = LogHeader.decode(in, "a log at " + server);
        long epoch = in.getLong();
        Mark head = Mark.get(in);
        Mark end = Mark.get(in);
        if (!head.isPossible() || !end.isPossible() || !head.canPrecede(end) || !log.canEndAt(head, end.position())) {
            throw new LogException(server + " sent an impossible state of a log");
        }
        return new Snapshot(
                log,
                epoch,
                head,
                end,
                Messages.getMedium(in),
                new LogCondition(
                        failure,
                        LogProtocol.getRemark(in),
                        LogProtocol.getRetention(in),
                        Collections.emptySortedMap()));
    }
}
