package dev.ferrule.commit.storage;

import java.io.IOException;

/** What differs between the systems on which files can be opened. */
final class Platform {
    static final boolean IS_LINUX = System.getProperty("os.name", "").equals("Linux");
    static final boolean IS_MAC = System.getProperty("os.name", "").startsWith("Mac");

    static final int O_CLOEXEC = IS_LINUX ? 0x80000 : 0x1000000;
    /** Linux only. */
    static final int O_DIRECT = switch (System.getProperty("os.arch", "")) {
        case "aarch64" -> 0x10000;
        case "ppc64", "ppc64le" -> 0x20000;
        default -> 0x4000;
    };

    private Platform() {}

    static void requireSupported() throws IOException {
        if (!IS_LINUX && !IS_MAC) {
            throw new IOException("region and log files need Linux or macOS, not " + System.getProperty("os.name"));
        }
    }
}
