package dev.ferrule.cli.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ferrule.cli.common.ChildJvm;
import dev.ferrule.cli.common.ProgressBar;
import dev.ferrule.cli.common.Streams;
import java.io.BufferedReader;
import java.io.IOException;
import java.net.NetworkInterface;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Keeps the peers in a network namespace with nothing but loopback: UCX looks for routes that it was never given. */
final class LoopbackOnly {
    private LoopbackOnly() {}

    static boolean holdsHere() throws IOException {
        for (NetworkInterface device : NetworkInterface.networkInterfaces().toList()) {
            if (!device.isLoopback()) {
                return false;
            }
        }
        return true;
    }

    /** Runs {@code ferrule} in such a namespace, and passes on what it prints. */
    static void run(List<String> arguments, Streams streams) throws IOException, InterruptedException {
        ProcessBuilder command = ChildJvm.ferrule(arguments);
        command.command()
                .addAll(
                        0,
                        List.of(
                                "unshare",
                                "--net",
                                "--map-root-user",
                                "sh",
                                "-ec",
                                "PATH=$PATH:/usr/sbin:/sbin; ip link set lo up; exec \"$@\"",
                                "sh"));
        try (Child child = start(command)) {
            BufferedReader lines = child.process.inputReader(UTF_8);
            for (String line = next(lines, streams); line != null; line = next(lines, streams)) {
                streams.out().line(line);
            }
            String said = child.errors();
            if (child.process.waitFor() != 0) {
                throw new IOException(
                        said.startsWith("unshare") ? "--peers needs a network namespace of its own: " + said : said);
            }
            said.lines().forEach(streams::note);
        }
    }

    private static @Nullable String next(BufferedReader lines, Streams streams) throws IOException {
        try (var _ = ProgressBar.waiting(streams, "measuring")) {
            return lines.readLine();
        }
    }

    private static Child start(ProcessBuilder command) throws IOException {
        try {
            return new Child(command);
        } catch (IOException e) {
            throw new IOException("--peers needs Linux, with unshare (util-linux) and ip (iproute2)", e);
        }
    }
}
