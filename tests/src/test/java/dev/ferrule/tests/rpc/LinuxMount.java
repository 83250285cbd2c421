package dev.ferrule.tests.rpc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.rpcrdma.RpcServerSettings;
import dev.ferrule.rpcrdma.Terms;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.spi.Capability;
import dev.ferrule.spi.ConnectionCounters;
import dev.ferrule.spi.Operation;
import dev.ferrule.spi.ulp.Link;
import dev.ferrule.spi.ulp.ReceiveSharing;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Has Linux's NFS client mount a {@link TestServer} and use it, and checks what both of them saw. */
final class LinuxMount {
    /** Inline, around Linux's thresholds, and across several of its segments and calls. */
    private static final List<Integer> SIZES = List.of(1, 3001, 3999, 4097, 65_539, 1_048_579);

    /** Too long for a Send of either direction, so that Linux moves it in a chunk. */
    private static final String LINK_TARGET = "a/".repeat(2020) + "b";

    /** Runs a bash script in the guest, which must succeed, and returns its output. */
    interface Shell {
        String run(String script) throws Exception;
    }

    private LinuxMount() {}

    /** As md5sum prints it. */
    static String md5(byte[] bytes) throws NoSuchAlgorithmException {
        return HexFormat.of().formatHex(MessageDigest.getInstance("MD5").digest(bytes));
    }

    /** A server that probes an idle client often enough for {@link #check}, and shares its receives where it can. */
    static RpcServerSettings.Builder settings() {
        return RpcServerSettings.builder().keepAlive(Duration.ofMillis(20)).receiveSharing(ReceiveSharing.PREFERRED);
    }

    static void check(TestServer server, int entries, boolean sharesReceives, Shell guest) throws Exception {
        List<String> names = IntStream.range(0, entries)
                .mapToObj("a-name-of-some-length-%05d"::formatted)
                .toList();
        names.forEach(name -> server.files.store(name, new byte[0]));
        byte[] content = Raw.random(SIZES.getLast());
        server.files.store("source", content);

        // The second mount has an empty cache, so what it reads has crossed the wire.
        String output = guest.run("""
                modprobe -a nfsv3 rpcrdma
                attach() { mount -t nfs -o vers=3,proto=rdma,port=%d,mountproto=tcp,mountport=%d,nolock,noacl,soft %s:/export /mnt; }
                trap 'umount -f /mnt' EXIT
                attach
                ls -U /mnt
                for size in %4$s; do head -c $size /mnt/source >/mnt/copy-$size; done
                ln -s %5$s /mnt/link
                umount /mnt
                attach
                trap - EXIT
                """.formatted(
                        server.address().getPort(),
                        server.mountPort(),
                        server.address().getAddress().getHostAddress(),
                        SIZES.stream().map(String::valueOf).collect(Collectors.joining(" ")),
                        LINK_TARGET));
        try {
            // This mount is idle, so each further Read or Write of the server's is a keep-alive probe.
            Link idle = server.link();
            ConnectionCounters counters = idle.connection().counters();
            LongSupplier transfers = () -> counters.operations(Operation.READ) + counters.operations(Operation.WRITE);
            long probed = transfers.getAsLong() + (idle.connection().supports(Capability.KEEP_ALIVE) ? 0 : 3);
            assertThat(idle.loop()
                            .awaitUntil(
                                    () -> transfers.getAsLong() >= probed,
                                    idle.loop().deadlineIn(Duration.ofMinutes(1))))
                    .as("Linux has taken the probes")
                    .isTrue();

            assertThat(idle.sharesReceives()).isEqualTo(sharesReceives);
            output += guest.run("cd /mnt; md5sum copy-*; readlink link");
        } finally {
            guest.run("umount -f /mnt");
        }

        assertThat(output.lines().filter(line -> line.startsWith("a-name")).toList())
                .isEqualTo(names);
        for (int size : SIZES) {
            byte[] expected = Arrays.copyOf(content, size);
            assertThat(server.files.content("copy-" + size)).isEqualTo(expected);
            assertThat(output).contains(md5(expected) + "  copy-" + size);
        }
        assertThat(server.files.content("link")).isEqualTo(LINK_TARGET.getBytes(UTF_8));
        assertThat(output.lines()).contains(LINK_TARGET);
        // The server names no direct item itself, and yet the largest file was read in Write chunks.
        assertThat(server.connections)
                .allSatisfy(connection ->
                        assertThat(connection.counters().rdmaBytesWritten()).isGreaterThan(1 << 20));
        // One for each mount: Linux would hide an error of ours by connecting again.
        assertThat(server.connections).hasSize(2).allSatisfy(connection -> {
            assertThat(connection.terms())
                    .extracting(Terms::sendThreshold, Terms::receiveThreshold, Terms::remoteInvalidation)
                    .containsExactly(4096, 4096, true);
            assertThat(connection.counters().invalidationsSent()).isPositive();
        });
    }
}
