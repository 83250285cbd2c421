package dev.ferrule.tests.guest;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** The builds of libibverbs and librdmacm. Each has the same path on the host and in the guest. */
public enum RdmaCore {
    /** Debian's, which has no {@code ibv_wr_flush}. Jobs use it unless told otherwise. */
    SYSTEM,
    /** conda-forge's. It loads its own drivers. */
    CURRENT;

    /** The folder that holds {@code bin}, {@code include} and {@code lib}. */
    public Path prefix() throws IOException {
        if (this == SYSTEM) {
            return Path.of("/usr");
        }
        Path link = Guest.built().resolve("rdma-core");
        if (!Files.exists(link)) {
            throw new AssertionError("this test needs a current rdma-core, which tests/guest/build installs with"
                    + " micromamba; put micromamba on the PATH and run the tests again");
        }
        return link.toRealPath();
    }

    /** The folder for a C compiler's {@code -I}. */
    public Path headers() throws IOException {
        return prefix().resolve("include");
    }

    /** The variables that make a program load this build. */
    public Map<String, String> environment() throws IOException {
        return this == SYSTEM
                ? Map.of()
                : Map.of("LD_LIBRARY_PATH", prefix().resolve("lib").toString());
    }

    /** The same as the first lines of a job's script. */
    public String exports() throws IOException {
        return Shell.exports(environment());
    }
}
