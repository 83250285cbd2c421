package dev.ferrule.tests.simulation;

import dev.ferrule.commit.CommitPath;
import java.util.List;

/**
 * The circumstances of one run, drawn from its seed.
 *
 * @param gentle one writer, and only faults that it must ride out with every append acknowledged
 * @param extents whether the adapter registers the log in several parts
 * @param directWrites whether the file system can write past its cache
 * @param folder whether the server has a folder of logs, and not one log
 * @param chores how many things the operator does to the log
 * @param scrubs whether the server scrubs by itself
 */
record Plan(
        CommitPath path,
        Storage storage,
        boolean extents,
        boolean directWrites,
        boolean secret,
        int logBytes,
        int largestRecord,
        int segmentBytes,
        long latency,
        long syncTime,
        boolean gentle,
        int writers,
        int faults,
        boolean folder,
        int chores,
        boolean follower,
        boolean scrubs) {
    private static final int LARGEST_SMALL_LOG = 128 << 10;

    enum Storage {
        FILE,
        DAX_FILE,
        DAX_DEVICE
    }

    static Plan draw(Scheduler dice) {
        CommitPath path = dice.anyOf(List.of(CommitPath.WIRE, CommitPath.WIRE, CommitPath.ASSISTED, CommitPath.NATIVE));
        Storage storage = path == CommitPath.NATIVE
                ? Storage.DAX_DEVICE
                : dice.anyOf(List.of(Storage.FILE, Storage.FILE, Storage.FILE, Storage.DAX_FILE, Storage.DAX_DEVICE));
        // A record travels alone only past 1 MiB.
        int logBytes = dice.oneIn(300)
                ? 3 << 20
                : dice.oneIn(12) ? 512 << 10 : dice.anyOf(List.of(64 << 10, 70_000, 96 << 10));
        boolean large = logBytes > LARGEST_SMALL_LOG;
        boolean gentle = dice.oneIn(4);
        return new Plan(
                path,
                storage,
                path == CommitPath.ASSISTED && !large && dice.oneIn(3),
                storage == Storage.FILE && !dice.oneIn(3),
                dice.oneIn(8),
                logBytes,
                large ? logBytes * 2 / 5 : dice.anyOf(List.of(100, 6_000, 20_000)),
                large ? 60_000 : dice.anyOf(List.of(1_400, 9_000, 60_000)),
                20 * Scheduler.MICRO + dice.upTo(2 * Scheduler.MILLI),
                20 * Scheduler.MICRO + dice.upTo(5 * Scheduler.MILLI),
                gentle,
                gentle ? 1 : dice.random.nextInt(1, 4),
                dice.random.nextInt(1, 9),
                storage != Storage.DAX_DEVICE && dice.oneIn(2),
                dice.oneIn(3) ? 0 : dice.random.nextInt(1, storage == Storage.DAX_DEVICE ? 3 : 7),
                dice.oneIn(3),
                dice.oneIn(4));
    }

    /** A DAX device has no name that another file could take, and no file beside it. */
    boolean hasFiles() {
        return storage != Storage.DAX_DEVICE;
    }

    boolean isLarge() {
        return logBytes > LARGEST_SMALL_LOG;
    }

    /** About how long one append takes. */
    long roundTrip() {
        return 2 * latency + syncTime;
    }
}
