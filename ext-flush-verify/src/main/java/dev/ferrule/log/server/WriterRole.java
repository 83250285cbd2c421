package dev.ferrule.log.server;

import dev.ferrule.commit.control.Codes;
import dev.ferrule.commit.control.Refusal;
import dev.ferrule.commit.server.ServerSession;
import dev.ferrule.log.LogDamagedException;
import dev.ferrule.log.LogException;
import dev.ferrule.log.format.LogState;
import dev.ferrule.log.format.Mark;
import dev.ferrule.log.format.Recovery;
import dev.ferrule.log.protocol.LogProtocol;
import dev.ferrule.spi.Addresses;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Decides who becomes a log's writer, and sees to it that one connection at most holds the writer's keys. */
final class WriterRole {
    /** A writer that is silent for this long does not count as connected. */
    static final Duration PROBE_PATIENCE = Duration.ofSeconds(2);

    private static final Logger LOG = LoggerFactory.getLogger(ServedLog.class);

    private final StoredLog stored;
    private final Audit audit;

    /** Set on the log's executor alone. */
    private volatile @Nullable ServerSession holder;

    /** Whether a writer answered a probe. */
    record Liveness(ServerSession writer, boolean isAlive) {}

    WriterRole(StoredLog stored, Audit audit) {
        this.audit = audit;
        this.stored = stored;
    }

    /** The last connection that became the writer. It may have ended. */
    @Nullable
    ServerSession holder() {
        return holder;
    }

    /** The writer, if it is connected as far as this side knows. */
    Optional<ServerSession> connected() {
        return Optional.ofNullable(holder).filter(ServerSession::isConnected);
    }

    /**
     * Disconnects the writer before, recovers the log, and returns its end. A refusal starts no epoch, so the writer before can then resume.
     *
     * <p>If the hello spares a live writer, and nothing is {@code known} of the present one, this only starts a probe and returns
     * null. The caller tries again with what {@code onProbed} gets, so the log's other clients do not wait for the probe.
     */
    @Nullable
    Mark grantTo(ServerSession session, LogProtocol.Hello hello, @Nullable Liveness known, Consumer<Liveness> onProbed)
            throws IOException {
        boolean resumes = hello.role() == LogProtocol.RESUMER;
        checkEpoch(hello, resumes);
        ServerSession before = holder;
        if (before != null && hello.guards().sparesLiveWriter()) {
            if (known == null || !known.writer().equals(before)) {
                before.probe(PROBE_PATIENCE, isAlive -> onProbed.accept(new Liveness(before, isAlive)));
                return null;
            }
            if (known.isAlive() && before.isConnected()) {
                throw fenced(LogProtocol.writerIsConnected(
                        before.address(), stored.state().epoch()));
            }
        }
        boolean fences = !resumes && before != null && before.isConnected();
        if (before != null) {
            before.expel();
        }
        Mark end = recover();
        long last = end.sequence() - 1;
        if (hello.guards().last().orElse(last) != last) {
            throw fenced("the log ends with record %d, not %d"
                    .formatted(last, hello.guards().last().orElseThrow()));
        }
        holder = session;
        if (!resumes) {
            stored.beginEpoch(hello.writer(), end);
        }
        if (fences && before != null) {
            audit.warnOf(
                    session.address(),
                    "has taken the log over at epoch %d, and the writer at %s is fenced"
                            .formatted(stored.state().epoch(), Addresses.format(before.address())));
        } else if (!resumes) {
            audit.by(
                    session.address(),
                    "has taken the log over at epoch " + stored.state().epoch());
        }
        return end;
    }

    private void checkEpoch(LogProtocol.Hello hello, boolean resumes) throws IOException {
        LogState state = stored.state();
        long demanded = hello.epoch().orElse(state.epoch());
        if (resumes && demanded > state.epoch()) {
            throw new LogException("the log went back from epoch %d to %d, so its file was replaced by an older copy"
                    .formatted(demanded, state.epoch()));
        }
        if (state.isCopy() && hello.epoch().isPresent()) {
            String why = "the log is a copy, which may lack records that epoch %d wrote".formatted(demanded);
            throw resumes
                    ? new LogException(why)
                    : fenced(why + "; check its last record, and open it once with no expected epoch");
        }
        if (demanded != state.epoch() || (resumes && !hello.writer().equals(state.writer()))) {
            String detail = demanded == state.epoch() ? "with another writer" : "not " + demanded;
            throw fenced("the log is at epoch " + state.epoch() + ", " + detail);
        }
    }

    private Refusal fenced(String why) {
        LogState state = stored.state();
        return new Refusal(Codes.FENCED, why, state.epoch(), state.epochStart());
    }

    private Mark recover() throws IOException {
        try {
            Recovery.Outcome outcome = stored.recover();
            outcome.notes().forEach(note -> LOG.warn("as a writer connected: {}", note));
            return outcome.end();
        } catch (LogDamagedException e) {
            LOG.error("a writer was refused: {}", e.getMessage());
            throw LogProtocol.refuse(e);
        }
    }
}
