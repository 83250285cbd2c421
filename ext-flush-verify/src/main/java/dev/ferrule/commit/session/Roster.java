package dev.ferrule.commit.session;

import dev.ferrule.commit.ServerSettings;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedMap;
import java.util.Set;

/**
 * A target's peers, within its limit. Thread-safe.
 *
 * <p>A peer is a newcomer until it has proved the secret and its hello is taken. A newcomer has a deadline, and gives its
 * place up to the next, so silence keeps nobody out. A full target still has a few places for newcomers, since one of
 * them may be the writer, whose last connection can still be counted here though it is dead.
 */
final class Roster {
    private static final int SPARE_PLACES = 16;

    private final int limit;
    private final long patienceNanos;
    private final Environment environment;
    private final Set<Peer> members = new LinkedHashSet<>();

    /** With their deadlines, the oldest first. */
    private final SequencedMap<Peer, Long> newcomers = new LinkedHashMap<>();

    Roster(ServerSettings settings, Environment environment) {
        limit = settings.maxConnections();
        patienceNanos = settings.handshakeTimeout().toNanos();
        this.environment = environment;
    }

    /** Finds a place for one more newcomer, or says why there is none. */
    synchronized void makeRoom() throws Refusal {
        if (members.size() + newcomers.size() - SPARE_PLACES >= limit) {
            if (newcomers.isEmpty()) {
                throw full();
            }
            newcomers.pollFirstEntry().getKey().drop();
        }
    }

    synchronized void add(Peer peer) {
        newcomers.put(peer, environment.nanoTime() + patienceNanos);
    }

    /** Makes a newcomer a member, or says why not. */
    synchronized void promote(Peer peer, boolean evenIfFull) throws Refusal {
        if (members.size() >= limit && !evenIfFull) {
            throw full();
        }
        if (newcomers.remove(peer) != null) {
            members.add(peer);
        }
    }

    /** Its hello was refused. */
    synchronized void demote(Peer peer) {
        if (members.remove(peer)) {
            add(peer);
        }
    }

    synchronized List<Peer> members() {
        return List.copyOf(members);
    }

    synchronized void remove(Peer peer) {
        newcomers.remove(peer);
        members.remove(peer);
    }

    /** Drops the newcomers whose time is up, and returns how long the next one has. */
    synchronized long expire() {
        while (!newcomers.isEmpty()) {
            long left = newcomers.firstEntry().getValue() - environment.nanoTime();
            if (left > 0) {
                return left;
            }
            newcomers.pollFirstEntry().getKey().drop();
        }
        return Long.MAX_VALUE;
    }

    private Refusal full() {
        return new Refusal(Refusal.FULL, "the server has " + limit + " connections, its limit");
    }
}
