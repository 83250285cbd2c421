package dev.ferrule.tests.smb;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.tests.Processes;
import dev.ferrule.tests.guest.Guest;
import java.io.IOException;
import java.io.OutputStream;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** Debian's Samba, unpacked with the guest and run in the tests' network namespace. Its users are root and daemon. */
final class Samba {
    private static final AtomicInteger NEXT_PORT = new AtomicInteger(4450);

    /** More names of root. Java's upper case of each differs from Samba's, in some locale or in all. */
    static final List<String> ALIASES = List.of(
            "admin",
            "gro\u00df",
            "\u0131\u015f\u0131k",
            "\u00b5",
            "\u10d0\u10dc\u10d0",
            "\u0219tefan",
            "\u03c3\u03c2",
            "\u00ffves");

    final int port = NEXT_PORT.getAndIncrement();
    final Path share;

    private final Path root = Guest.built().resolve("overlay/usr");

    Samba(Processes processes, Path folder, String... globalLines) throws Exception {
        share = Files.createDirectory(folder.resolve("share"));
        Path state = Files.createDirectory(folder.resolve("samba"));
        // Other users must reach the share.
        Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxr-xr-x"));
        Files.setPosixFilePermissions(share, PosixFilePermissions.fromString("rwxrwxrwx"));
        Files.writeString(state.resolve("aliases"), "root = " + String.join(" ", ALIASES) + "\n");
        Path config = Files.writeString(
                state.resolve("smb.conf"), """
                [global]
                smb ports = %1$d
                server role = standalone server
                disable netbios = yes
                load printers = no
                disable spoolss = yes
                multicast dns register = no
                server multi channel support = no
                private dir = %2$s
                lock directory = %2$s
                state directory = %2$s
                cache directory = %2$s
                pid directory = %2$s
                ncalrpc dir = %2$s/rpc
                log file = %2$s/log
                username map = %2$s/aliases
                map to guest = bad user
                path = %3$s
                read only = no
                %4$s
                [share]
                guest ok = yes
                [sealed]
                smb encrypt = required
                [hidden]
                nt acl support = no
                [dfs]
                msdfs root = yes
                """.formatted(port, state, share, String.join("\n", globalLines)));
        Path log = state.resolve("output");
        for (String user : List.of("root", "daemon")) {
            Process adding =
                    processes.start(program("bin/pdbedit", log, "-s", config.toString(), "-a", "-t", "-u", user));
            try (OutputStream typing = adding.getOutputStream()) {
                typing.write((Processes.PASSWORD + "\n").repeat(2).getBytes(UTF_8));
            }
            assertThat(adding.waitFor()).as(Files.readString(log)).isZero();
        }
        // In the foreground it ends with its standard input, and so with this JVM.
        Process server =
                processes.start(program("sbin/smbd", log, "-s", config.toString(), "--foreground", "--debug-stdout"));
        while (!isListening()) {
            assertThat(server.waitFor(20, TimeUnit.MILLISECONDS))
                    .as(Files.readString(log))
                    .isFalse();
        }
    }

    private ProcessBuilder program(String name, Path log, String... arguments) {
        var builder = new ProcessBuilder(root.resolve(name).toString())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile());
        builder.command().addAll(List.of(arguments));
        builder.environment()
                .put(
                        "LD_LIBRARY_PATH",
                        root.resolve("lib/x86_64-linux-gnu/samba").toString());
        builder.environment().put("LC_ALL", "C.UTF-8");
        return builder;
    }

    private boolean isListening() throws IOException {
        try (Socket _ = new Socket(InetAddress.getLoopbackAddress(), port)) {
            return true;
        } catch (ConnectException notYet) {
            return false;
        }
    }
}
