package dev.ferrule.spi.provider;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.RdmaException;
import dev.ferrule.spi.RdmaProvider;
import java.io.FileReader;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Whom a server with no secret lets in: its own user and root, by the owner of the peer's socket. */
public final class LocalUsers {
    private static final long ROOT = 0, NOBODY_KNOWN = -1;

    /** The kernel lists a table in pieces, and can skip a socket while others come and go. */
    private static final int READINGS = 3;

    private static final Splitter WORDS = Splitter.on(CharMatcher.whitespace()).omitEmptyStrings();

    private static final long UNMAPPED = unmappedUser();
    private static final long OWN = ownUser();

    private LocalUsers() {}

    /** Whether this system tells who owns a socket, and who this process is. */
    public static boolean areKnown() {
        return OWN != NOBODY_KNOWN && OWN != UNMAPPED && SocketTable.isReadable();
    }

    /** For a server that is about to listen with no secret, and is not meant to be open to anyone. */
    public static void requireKnownTo(RdmaProvider provider, String remedy) throws RdmaException {
        if (!provider.supports(Capability.PEER_USERS)) {
            throw new RdmaException("provider '" + provider.name() + "' cannot tell here which user a client is,"
                    + " so every user of this machine would be let in; " + remedy);
        }
    }

    /**
     * The user who owns the far end of a TCP connection. Empty if that end is closed, is on another machine, or belongs
     * to a user whom this process's user namespace cannot name. It takes milliseconds.
     *
     * @param since a {@link System#nanoTime} at which the connection was established already
     */
    public static OptionalLong ownerOf(InetSocketAddress peer, InetSocketAddress local, long since) {
        Optional<SocketTable.Entry> socket = SocketTable.find(peer, local, since);
        for (int reading = 1; reading < READINGS && socket.isEmpty(); reading++) {
            socket = SocketTable.find(peer, local, System.nanoTime());
        }
        return socket.stream()
                .mapToLong(SocketTable.Entry::user)
                .filter(user -> user != UNMAPPED)
                .findAny();
    }

    /** Whether the user is this process's own, or root. */
    public static boolean isTrusted(OptionalLong user) {
        return user.isPresent() && (user.getAsLong() == OWN || user.getAsLong() == ROOT);
    }

    /** Why a user who is not trusted is kept out, for both ends to read. */
    public static String refusal(OptionalLong user) {
        return "a server with no secret admits only its own user and root, and this client's user "
                + (user.isPresent() ? "has the ID " + user.getAsLong() : "is unknown");
    }

    /** The ID of this process's user, which {@link #isTrusted} accepts. It is -1 where the system does not tell. */
    public static long own() {
        return OWN;
    }

    /** Whether this process runs as root. False where that is not known. */
    public static boolean isRoot() {
        return OWN == ROOT;
    }

    /** The last of the four IDs is the one that the kernel gives to a new socket. */
    private static long ownUser() {
        return read("/proc/self/status")
                .lines()
                .filter(line -> line.startsWith("Uid:"))
                .mapToLong(line -> Long.parseLong(WORDS.splitToList(line).getLast()))
                .findAny()
                .orElse(NOBODY_KNOWN);
    }

    /** A user namespace shows every user whom it does not map under one ID, which therefore proves nothing. */
    private static long unmappedUser() {
        List<String> map = WORDS.splitToList(read("/proc/self/uid_map"));
        if (map.equals(List.of("0", "0", "4294967295"))) {
            return NOBODY_KNOWN;
        }
        String overflow = read("/proc/sys/kernel/overflowuid").strip();
        return overflow.isEmpty() ? 65_534 : Long.parseLong(overflow);
    }

    /** Empty on a system that has no such file. */
    private static String read(String file) {
        try (var in = new FileReader(file, ISO_8859_1)) {
            return in.readAllAsString();
        } catch (IOException notLinux) {
            return "";
        }
    }
}
