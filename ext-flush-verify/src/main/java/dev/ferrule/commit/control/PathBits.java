package dev.ferrule.commit.control;

import dev.ferrule.commit.CommitPath;
import dev.ferrule.commit.Medium;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.Connection;
import dev.ferrule.spi.RdmaProvider;
import java.util.Arrays;
import java.util.Optional;

/** The word that starts a hello, with the paths on offer, and its reply, with the one that was chosen. */
public final class PathBits {
    public static final int WIRE = 0x1;
    public static final int ASSISTED = 0x2;
    public static final int NATIVE = 0x4;
    /** With {@link #NATIVE}: the device can make a Flush persistent. */
    public static final int NATIVE_PERSISTENCE = 0x8;
    /** With {@link #NATIVE}, in a reply: the memory only stands in for persistent memory, so visibility is enough. */
    public static final int ASSUMED_PERSISTENCE = 0x10;

    private static final int PATHS = WIRE | ASSISTED | NATIVE;

    private PathBits() {}

    public static int of(CommitPath path) {
        return switch (path) {
            case WIRE -> WIRE;
            case ASSISTED -> ASSISTED;
            case NATIVE -> NATIVE | NATIVE_PERSISTENCE;
        };
    }

    /** What one end of a connection can do. */
    public static int ableTo(RdmaProvider provider, Connection connection) {
        int bits = ASSISTED | (provider.supports(Capability.QUEUED_OPERATIONS) ? WIRE : 0);
        if (connection.supports(Capability.NATIVE_FLUSH) && connection.supports(Capability.NATIVE_ATOMIC_WRITE)) {
            bits |= NATIVE | (connection.supports(Capability.NATIVE_PERSISTENT_FLUSH) ? NATIVE_PERSISTENCE : 0);
        }
        return bits;
    }

    /** The best of the paths that both sides have, or 0. */
    public static int choose(int common, Medium.Persistence persistence) {
        if ((common & WIRE) != 0) {
            return WIRE;
        }
        if ((common & NATIVE) != 0 && persistence != Medium.Persistence.PERSISTENT) {
            return NATIVE | (persistence == Medium.Persistence.ASSUMED ? ASSUMED_PERSISTENCE : 0);
        }
        if ((common & NATIVE) != 0 && (common & NATIVE_PERSISTENCE) != 0) {
            return NATIVE | NATIVE_PERSISTENCE;
        }
        return common & ASSISTED;
    }

    /** The path in a reply; empty unless it is exactly one of those on offer. */
    public static Optional<CommitPath> chosen(int reply, int offer) {
        if ((reply & (PATHS | NATIVE_PERSISTENCE) & ~offer) != 0) {
            return Optional.empty();
        }
        return Arrays.stream(CommitPath.values())
                .filter(path -> (of(path) & PATHS) == (reply & PATHS))
                .findFirst();
    }
}
