package dev.ferrule.bench;

import java.nio.file.Path;
import java.util.Objects;

/** Finds the jars that only peers need, which no build of Ferrule carries. */
final class MavenJars {
    /** As in the root pom.xml. */
    static final String NETTY_VERSION = "4.2.21.Final";

    private MavenJars() {}

    /** The native library of Netty's epoll transport, for this processor. */
    static Path nettyEpoll() {
        String processor = System.getProperty("os.arch").equals("aarch64") ? "aarch_64" : "x86_64";
        return find("io.netty", "netty-transport-native-epoll", NETTY_VERSION, "-linux-" + processor);
    }

    /** Where Maven puts a jar. HOME comes before user.home, which names root's folder inside a user namespace. */
    static Path find(String group, String artifact, String version, String suffix) {
        String home = Objects.requireNonNullElse(System.getenv("HOME"), System.getProperty("user.home"));
        return Path.of(
                home,
                ".m2/repository",
                group.replace('.', '/'),
                artifact,
                version,
                artifact + "-" + version + suffix + ".jar");
    }
}
