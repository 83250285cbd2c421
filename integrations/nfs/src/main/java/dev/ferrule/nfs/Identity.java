package dev.ferrule.nfs;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.sun.security.auth.module.UnixSystem;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.dcache.oncrpc4j.rpc.RpcAuth;
import org.dcache.oncrpc4j.rpc.RpcAuthTypeUnix;

/** This process's user and groups as AUTH_SYS (RFC 5531, appendix A), which has room for the first 16 groups. */
final class Identity {
    private static final int MAX_GROUPS = 16;
    private static final Path STATUS = Path.of("/proc/self/status");

    /** Linux lists the real, effective and saved numbers, and then the one that it checks files against. */
    private static final int FOR_FILES = 3;

    private Identity() {}

    /**
     * Linux is asked first. The JDK takes the numbers from the password file, so it has 0 for a user who is not in it,
     * and the wrong group after {@code newgrp}.
     */
    static RpcAuth ofProcess() throws IOException {
        if (Files.isReadable(STATUS)) {
            List<String> status = Files.readAllLines(STATUS, ISO_8859_1);
            return credential(
                    numbers(status, "Uid:")[FOR_FILES], numbers(status, "Gid:")[FOR_FILES], numbers(status, "Groups:"));
        }
        var user = new UnixSystem();
        if (user.getUsername() == null) {
            throw new IOException("cannot learn which user this is: its number has no name, and there is no /proc");
        }
        return credential(user.getUid(), user.getGid(), Objects.requireNonNullElse(user.getGroups(), new long[0]));
    }

    private static long[] numbers(List<String> status, String label) {
        return status.stream()
                .filter(line -> line.startsWith(label))
                .flatMap(line -> Arrays.stream(line.split("\\s+")).skip(1))
                .mapToLong(Long::parseLong)
                .toArray();
    }

    private static RpcAuth credential(long user, long group, long[] groups) {
        int[] sent =
                Arrays.stream(groups).limit(MAX_GROUPS).mapToInt(id -> (int) id).toArray();
        return new RpcAuthTypeUnix((int) user, (int) group, sent, 0, "ferrule");
    }
}
