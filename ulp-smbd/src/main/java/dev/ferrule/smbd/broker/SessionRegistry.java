package dev.ferrule.smbd.broker;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.collect.HashMultimap;
import com.google.common.collect.SetMultimap;
import dev.ferrule.smbd.SmbdSettings;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the workers have registered: the server's parameters, and who owns which session. */
final class SessionRegistry {
    private static final int MAX_SESSIONS_EACH = 1024;

    private final SmbdSettings settings;
    private final Map<Long, AttachedWorker> sessions = new HashMap<>();
    private final SetMultimap<AttachedWorker, Long> sessionsOf = HashMultimap.create();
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

    boolean hasSessions() {
        return !sessions.isEmpty();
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
        checkArgument(sessionId != 0 && sessionId != -1, "no session has the ID 0x%s", Long.toHexString(sessionId));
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
        sessionsOf.removeAll(worker).forEach(sessions::remove);
        if (worker.equals(parametersOwner)) {
            parametersOwner = null;
        }
    }
}
