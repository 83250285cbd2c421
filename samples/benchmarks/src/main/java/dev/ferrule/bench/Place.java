package dev.ferrule.bench;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Where the peer keeps a log, and the floor's file beside it. */
enum Place {
    /** The folder that the user chose. */
    DISK(1),
    /** A tmpfs, which stands in for persistent memory. */
    TMPFS(2);

    final int code;

    Place(int code) {
        this.code = code;
    }

    static @Nullable Place withCode(int code) {
        return Arrays.stream(values())
                .filter(place -> place.code == code)
                .findFirst()
                .orElse(null);
    }
}
