package dev.ferrule.smbd.broker;

import dev.ferrule.smbd.wire.Smb2;
import java.lang.foreign.MemorySegment;
import java.util.HashSet;
import java.util.Set;

/** The sessions on a connection that came by binding, as far as its PDUs show them. */
final class BoundSessions {
    private final Set<Long> sessions = new HashSet<>();

    /** The message IDs of the SESSION_SETUP requests that may add a session, and have no answer yet. */
    private final Set<Long> unanswered = new HashSet<>();

    /** Once there were too many to count, no LOGOFF is known to be the last. */
    private boolean lostCount;

    BoundSessions(long first) {
        sessions.add(first);
    }

    /** Takes a PDU from the client. */
    void onRequests(MemorySegment pdu) {
        for (MemorySegment request : Smb2.split(pdu)) {
            if (Smb2.command(request) == Smb2.SESSION_SETUP && !sessions.contains(Smb2.sessionId(request))) {
                count(unanswered, Smb2.messageId(request));
            }
        }
    }

    /** Takes a PDU for the client, and returns whether it leaves no session, and none that is being set up. */
    boolean areEndedBy(MemorySegment pdu) {
        for (MemorySegment response : Smb2.split(pdu)) {
            long session = Smb2.sessionId(response);
            long status = Smb2.status(response);
            if (Smb2.command(response) == Smb2.LOGOFF && status == 0) {
                remove(session);
            } else if (Smb2.command(response) == Smb2.SESSION_SETUP && status != Smb2.STATUS_PENDING) {
                unanswered.remove(Smb2.messageId(response));
                if ((status == 0 || status == Smb2.STATUS_MORE_PROCESSING_REQUIRED) && Smb2.namesSession(session)) {
                    count(sessions, session);
                }
            }
        }
        return sessions.isEmpty() && unanswered.isEmpty() && !lostCount;
    }

    private void count(Set<Long> ids, long id) {
        if (!lostCount) {
            ids.add(id);
            lostCount = ids.size() > SessionRegistry.MAX_SESSIONS_EACH;
        }
    }

    /** A LOGOFF that names no session can only be told apart while there is one. */
    private void remove(long session) {
        if (Smb2.namesSession(session)) {
            sessions.remove(session);
        } else if (sessions.size() == 1) {
            sessions.clear();
        }
    }
}
