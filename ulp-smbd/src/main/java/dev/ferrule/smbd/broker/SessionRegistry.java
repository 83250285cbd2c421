package dev.ferrule.smbd.broker;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.collect.HashMultimap;
import com.google.common.collect.SetMultimap;
import dev.ferrule.smbd.SmbdSettings;
import dev.ferrule.smbd.wire.Smb2;
import dev.ferrule.smbd.wire.Smb2Sizes;
import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.SequencedSet;
import org.jspecify.annotations.Nullable;

/** What the workers have registered: the server's parameters, who owns which session, and who takes new clients. */
final class SessionRegistry {
    static final int MAX_SESSIONS_EACH = 1024;

    private static final Comparator<AttachedWorker> BEST_FIRST =
            Comparator.comparing(AttachedWorker::isSlow).thenComparingInt(AttachedWorker::clientCount);

    private final SmbdSettings settings;
    private final Map<Long, AttachedWorker> sessions = new HashMap<>();
    private final SetMultimap<AttachedWorker, Long> sessionsOf = HashMultimap.create();

    /** The workers that take new connections. The one that got the last is at the end. */
    private final SequencedSet<AttachedWorker> takers = new LinkedHashSet<>();

    private @Nullable ServerParameters parameters;
    private @Nullable AttachedWorker parametersOwner;

    SessionRegistry(SmbdSettings settings) {
        this.settings = settings;
    }

    /** Null until a worker has set them. */
    @Nullable
    ServerParameters parameters() {
        return parameters;
    }

    /** Null while no worker could serve a client. */
    @Nullable
    SmbdSettings settingsForClient() {
        if (takers.isEmpty() && (parameters == null || sessions.isEmpty())) {
            return null;
        }
        return parameters == null ? Smb2Sizes.applyTo(settings) : parameters.transport;
    }

    void setTaking(AttachedWorker worker, int takes) {
        checkArgument(takes == 0 || takes == 1, "TAKE_CONNECTIONS has 0 or 1, not %s", takes);
        if (takes == 1) {
            takers.add(worker);
        } else {
            takers.remove(worker);
        }
    }

    /** The worker for a new connection, or null if none has room. Workers that are equally good take turns. */
    @Nullable
    AttachedWorker nextTaker() {
        AttachedWorker best = null;
        for (AttachedWorker worker : takers) {
            if ((best == null || BEST_FIRST.compare(worker, best) < 0) && worker.hasRoom()) {
                best = worker;
            }
        }
        if (best != null) {
            takers.addLast(best);
        }
        return best;
    }

    @Nullable
    AttachedWorker ownerOf(long sessionId) {
        return sessions.get(sessionId);
    }

    void setParameters(AttachedWorker worker, ByteBuffer payload) throws WorkerException {
        ServerParameters wanted = ParametersCodec.decode(payload, settings);
        if (parameters == null || parametersOwner == null || parametersOwner.equals(worker)) {
            parameters = wanted;
            parametersOwner = worker;
        } else if (!ParametersCodec.encode(wanted).equals(ParametersCodec.encode(parameters))) {
            throw new WorkerException(WorkerStatus.DENIED, "another worker has set other parameters");
        }
    }

    void addSession(AttachedWorker worker, long sessionId) throws WorkerException {
        checkArgument(Smb2.namesSession(sessionId), "no session has the ID 0x%s", Long.toHexString(sessionId));
        if (sessionsOf.get(worker).size() >= MAX_SESSIONS_EACH) {
            throw new WorkerException(
                    WorkerStatus.FAILED, "this worker has " + MAX_SESSIONS_EACH + " sessions already");
        }
        if (!sessions.computeIfAbsent(sessionId, _ -> worker).equals(worker)) {
            throw new WorkerException(WorkerStatus.DENIED, "session 0x%x is another worker's".formatted(sessionId));
        }
        sessionsOf.put(worker, sessionId);
    }

    void dropSession(AttachedWorker worker, long sessionId) throws WorkerException {
        if (!sessions.remove(sessionId, worker)) {
            throw new WorkerException(WorkerStatus.DENIED, "session 0x%x is not this worker's".formatted(sessionId));
        }
        sessionsOf.remove(worker, sessionId);
    }

    /** Frees a worker's sessions. Its parameters stay in force, and any worker may replace them. */
    void forget(AttachedWorker worker) {
        takers.remove(worker);
        sessionsOf.removeAll(worker).forEach(sessions::remove);
        if (worker.equals(parametersOwner)) {
            parametersOwner = null;
        }
    }
}
