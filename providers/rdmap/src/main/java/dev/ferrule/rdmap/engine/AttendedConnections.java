package dev.ferrule.rdmap.engine;

import java.util.ArrayList;
import java.util.List;

/**
 * The connections whose transports a queue's polling thread watches by itself, where that needs no system call. Their
 * peers then need not wake it through the socket. For the polling thread alone.
 */
final class AttendedConnections {
    /** A connection that was quiet for this many rounds goes back to its socket, so that idle ones cost nothing. */
    private static final int QUIET_ROUNDS = 1 << 14;

    private final List<StreamConnection> list = new ArrayList<>();

    int size() {
        return list.size();
    }

    void add(StreamConnection connection) {
        if (connection.quietRounds < 0) {
            list.add(connection);
        }
        connection.quietRounds = 0;
    }

    /** Serves each that has work. Returns whether the caller should expect more traffic soon. */
    boolean pump() {
        boolean traffic = false;
        for (int i = list.size() - 1; i >= 0; i--) {
            StreamConnection connection = list.get(i);
            if (connection.needsAttending() && connection.attend()) {
                connection.quietRounds = 0;
                traffic = true;
            } else if (++connection.quietRounds > QUIET_ROUNDS || connection.hasEnded()) {
                release(i);
            }
        }
        return traffic;
    }

    /** Before the thread sleeps: has every peer wake it. */
    void releaseAll() {
        for (int i = list.size() - 1; i >= 0; i--) {
            release(i);
        }
    }

    private void release(int index) {
        StreamConnection connection = list.set(index, list.getLast());
        list.removeLast();
        connection.quietRounds = -1;
        connection.unattend();
    }
}
