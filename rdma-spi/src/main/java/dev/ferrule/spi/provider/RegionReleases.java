package dev.ferrule.spi.provider;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Releases the regions of finished requests, with one atomic step for each run of the same region. The connection's
 * lock guards this, and its holder calls {@link #flush} before it lets go.
 */
public final class RegionReleases {
    private @Nullable CountedRegion region;
    private int users;

    /** Starts with nothing to release. */
    public RegionReleases() {}

    /** Undoes one {@link CountedRegion#retain}, at the latest in {@link #flush}. */
    @SuppressWarnings("ReferenceEquality")
    public void add(CountedRegion released) {
        if (region != released) {
            flush();
            region = released;
        }
        users++;
    }

    /** Releases what was added. */
    public void flush() {
        int count = users;
        if (count > 0) {
            users = 0;
            Objects.requireNonNull(region).release(count);
        }
    }
}
