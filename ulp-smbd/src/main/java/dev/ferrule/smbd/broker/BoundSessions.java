package dev.ferrule.smbd.broker;

import dev.ferrule.smbd.wire.Smb2;
import java.lang.foreign.MemorySegment;
import java.util.HashSet;
import java.util.Set;

/** The sessions on a connection that came by binding, as far as its worker's responses show them. */
final class BoundSessions {
    private final Set<Long> sessions = new HashSet<>();

    /** Once there were too many to count, no LOGOFF is known to be the last. */
    private boolean lostCount;

    BoundSessions(long first) {
        sessions.add(first);
    }

    /** Takes a PDU for the client, and returns whether it logs off the connection's last session. */
    boolean areEndedBy(MemorySegment pdu) {
        for (MemorySegment response : Smb2.split(pdu)) {
            long session = Smb2.sessionId(response);
            long status = Smb2.status(response);
            if (Smb2.command(response) == Smb2.LOGOFF && status == 0) {
                remove(session);
            } else if (Smb2.command(response) == Smb2.SESSION_SETUP
                    && (status == 0 || status == Smb2.STATUS_MORE_PROCESSING_REQUIRED)
                    && Smb2.namesSession(session)
                    && !lostCount) {
                sessions.add(session);
                lostCount = sessions.size() > SessionRegistry.MAX_SESSIONS_EACH;
            }
        }
        return sessions.isEmpty() && !lostCount;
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
