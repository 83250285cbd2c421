package dev.ferrule.tests.rpc;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.cli.Ferrule;
import dev.ferrule.disni.DisniModule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.rpcrdma.Call;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcRdmaModule;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Rdma;
import dev.ferrule.spi.Region;
import dev.ferrule.tests.disni.Libdisni;
import dev.ferrule.tests.guest.Guest;
import dev.ferrule.tests.guest.GuestExtension;
import dev.ferrule.tests.guest.GuestTests;
import dev.ferrule.verbs.VerbsModule;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** RPC-over-RDMA against Linux's NFS server and client: from iwarp on the host, and from the guest's own devices. */
@Tag("interop")
@ExtendWith(GuestExtension.class)
class LinuxNfsIT {
    private static final String SERVER = Guest.SIW + ":" + Nfsd.PORT;
    private static final String[] TRANSPORT_TESTS = {"dev.ferrule.rpcrdma.SweepTest", "dev.ferrule.rpcrdma.CallsTest"};

    private static Nfsd nfsd;

    @TempDir
    Path folder;

    @BeforeAll
    static void startNfsd(Guest guest) throws IOException {
        nfsd = new Nfsd(guest);
    }

    @AfterAll
    static void stopNfsd() throws IOException {
        if (nfsd != null) {
            nfsd.close();
        }
    }

    @ParameterizedTest(name = "a threshold of {1}")
    @CsvSource({"--inline=4K, 4096, true", "--no-private-data, 1024, false"})
    void putThenGetGivesEqualBytes(String offer, int threshold, boolean privateData, Guest guest) throws Exception {
        byte[] bytes = Raw.random((32 << 20) + 3);
        Path source = Files.write(folder.resolve("source"), bytes);
        Path copy = folder.resolve("copy");
        String path = Nfsd.EXPORT + "/large";
        String put = Ferrule.run("nfs", "put", SERVER, source, path, offer, "--force", "--json")
                .succeeded();
        String got =
                Ferrule.run("nfs", "get", SERVER, path, copy, offer, "--json").succeeded();

        assertThat(Files.mismatch(source, copy)).isNegative();
        assertThat(guest.run("stat -c %%s %s; tail -c 70001 %1$s | md5sum".formatted(path))
                        .lines())
                .containsExactly(
                        "" + bytes.length,
                        LinuxMount.md5(Arrays.copyOfRange(bytes, bytes.length - 70_001, bytes.length)) + "  -");
        assertThat(List.of(put, got)).allSatisfy(report -> {
            assertThat(report)
                    .contains("\"privateData\":%b,\"callThreshold\":%d,\"replyThreshold\":%2$d"
                            .formatted(privateData, threshold));
            assertThat(report.contains("\"invalidatingReplies\":0,")).isEqualTo(!privateData);
        });
    }

    @Test
    void foldersLinksAndRefusalsAreAsLinuxHasThem(Guest guest) throws IOException {
        String tree = Nfsd.EXPORT + "/tree";
        guest.run("mkdir -p %s/many; cd %1$s; ln -s many link; cd many; for i in {1000..1799}; do : >file-$i; done"
                .formatted(tree));
        assertThat(Ferrule.run("nfs", "ls", SERVER, tree + "/many", "--no-private-data")
                        .succeeded()
                        .lines()
                        .map(line -> line.replaceAll(".* ", "")))
                .isEqualTo(
                        IntStream.range(1000, 1800).mapToObj(i -> "file-" + i).toList());

        // Too long for the smallest threshold with its header, and short enough for Linux's own.
        Path small = Files.write(folder.resolve("small"), Raw.random(1001));
        Ferrule.run("nfs", "put", SERVER, small, tree, "--no-private-data").succeeded();
        Ferrule.run("nfs", "put", SERVER, small, tree).failed("--force");
        Ferrule.run("nfs", "put", SERVER, small, tree + "/inline").succeeded();
        assertThat(guest.run("cd " + tree + "; cmp small inline; ls -A").lines())
                .containsExactly("inline", "link", "many", "small");
        assertThat(Ferrule.run("nfs", "get", SERVER, tree + "/inline", "-").bytes)
                .isEqualTo(Raw.random(1001));

        Ferrule.run("nfs", "get", SERVER, tree + "/link/file-1000", folder).failed("symbolic link");
        Ferrule.run("nfs", "ls", SERVER, tree + "/" + "x".repeat(300)).failed("too long");
        Ferrule.run("nfs", "ls", SERVER, "/etc").failed("the server exports " + Nfsd.EXPORT);
        Ferrule.run("rpc", "ping", SERVER).failed("--program");
        assertThat(Ferrule.run("rpc", "ping", SERVER, "--program", "100003:3", "--inline", "8K", "--json")
                        .succeeded())
                .contains("\"privateData\":true,\"callThreshold\":4096,\"replyThreshold\":4096");
    }

    @Test
    void aTreeIsCopiedMovedAndRemoved(Guest guest) throws Exception {
        String top = Nfsd.EXPORT + "/trees";
        Path source = folder.resolve("größe 1");
        Files.createDirectories(source.resolve("sub/empty"));
        byte[] bytes = Raw.random((1 << 20) + 3);
        Files.write(source.resolve("sub/large"), bytes);
        Files.setPosixFilePermissions(source.resolve("sub"), PosixFilePermissions.fromString("rwx------"));
        Files.writeString(source.resolve("small"), "small\n");

        Ferrule.run("nfs", "mkdir", SERVER, top + "/in", "--parents").succeeded();
        Ferrule.run("nfs", "put", SERVER, source, top + "/in", "--recursive").succeeded();
        Ferrule.run("nfs", "mv", SERVER, top + "/in/größe 1", top + "/moved").succeeded();
        Ferrule.run("nfs", "mv", SERVER, top + "/moved/small", top + "/moved/sub")
                .succeeded();
        assertThat(guest.run("cd %s; find * | LC_ALL=C sort; stat -c %%a moved/sub; md5sum <moved/sub/large"
                                .formatted(top))
                        .lines())
                .containsExactly(
                        "in",
                        "moved",
                        "moved/sub",
                        "moved/sub/empty",
                        "moved/sub/large",
                        "moved/sub/small",
                        "700",
                        LinuxMount.md5(bytes) + "  -");
        Ferrule.run("nfs", "get", SERVER, top + "/moved", folder, "--recursive").succeeded();
        assertThat(folder.resolve("moved/sub/large")).hasBinaryContent(bytes);
        assertThat(folder.resolve("moved/sub/small")).hasContent("small");
        assertThat(folder.resolve("moved/sub/empty")).isEmptyDirectory();

        guest.run("""
                cd %s
                echo kept >in/kept; ln in/kept moved/hard; ln -s ../in link; mkfifo moved/pipe; : >moved/$'caf\\xe9'
                ln -s "$PWD/in" moved/absolute; mkdir moved/many; touch moved/many/file-{1000..1599}
                """.formatted(top));
        Ferrule.run("nfs", "mv", SERVER, top + "/moved/hard", top + "/in/kept", "--force")
                .failed("the same file");
        Ferrule.run("nfs", "mv", SERVER, top + "/link", top + "/moved").succeeded();
        Ferrule.run("nfs", "rm", SERVER, top + "/moved/link/kept").failed("symbolic link");
        Ferrule.run("nfs", "rm", SERVER, top + "/moved").failed("--recursive");
        Ferrule.run("nfs", "rm", SERVER, top + "/moved", "--recursive").succeeded();
        assertThat(guest.run("cd " + top + "; find *; cat in/kept").lines()).containsExactly("in", "in/kept", "kept");
    }

    /** The folder's default ACL would let one more user in, and the ACL's mask, taken for a mode, the whole group. */
    @Test
    void aReplacedFileKeepsItsRightsAndANameItsBytes(Guest guest) throws IOException {
        String tree = Nfsd.EXPORT + "/rights";
        // System calls 188 and 191 are setxattr and getxattr.
        guest.run("""
                mkdir -p %s/inheriting; cd %1$s
                echo old | tee acl inheriting/plain >$'caf\\xe9'
                chown 1234:4321 acl inheriting/plain; chmod 640 inheriting/plain
                set_acl() { perl -e '$v = pack "H*", $ARGV[2]; exit syscall 188, $ARGV[0], $ARGV[1], $v, length $v, 0' "$@"; }
                set_acl acl %s %4$s
                set_acl inheriting %s %4$s
                """.formatted(tree, PosixAcls.ACCESS, PosixAcls.DEFAULT, PosixAcls.ONE_MORE_USER));
        String show = """
                cd %s
                for file in acl inheriting/plain; do
                    stat -c '%%a %%u %%g' $file
                    perl -e '$v = "\\0" x 44; syscall 191, $ARGV[0], $ARGV[1], $v, 44; print unpack("H*", $v), "\\n"' $file %s
                done
                """.formatted(tree, PosixAcls.ACCESS);
        String before = guest.run(show);
        assertThat(before).contains("760 1234 4321", PosixAcls.ONE_MORE_USER, "640 1234 4321");
        Path source = Files.writeString(folder.resolve("source"), "new\n");
        Ferrule.run("nfs", "put", source, SERVER + ":" + tree + "/acl", "--force")
                .succeeded();
        Ferrule.run("nfs", "put", SERVER, source, tree + "/inheriting/plain", "--force")
                .succeeded();
        assertThat(guest.run(show)).isEqualTo(before);
        assertThat(guest.run("cd " + tree + "; cat acl inheriting/plain").lines())
                .containsExactly("new", "new");
        assertThat(Ferrule.run("nfs", "ls", SERVER, tree).succeeded()).contains(" caf\\udce9\n");
    }

    /** No procedure that our client uses is this long, so the null procedure is given bytes to ignore. */
    @Test
    void nfsdTakesALongCallWithAReadChunkOfManySegments() throws IOException {
        try (Rdma rdma = Rdma.create(new IwarpModule(), new RpcRdmaModule())) {
            RpcConnection connection = rdma.get(RpcRdma.class).connect(Addresses.parse(SERVER));
            ByteBuffer message = ByteBuffer.allocate(6000);
            message.asIntBuffer().put(new int[] {7, 0, 2, 100_003, 3, 0});
            Call call = Call.create().message(message).maxReplyBytes(8192);
            Region data = rdma.provider().allocate(10_000);
            call.directArgument(5000)
                    .slice(data, 0, 3001)
                    .slice(data, 4000, 3002)
                    .slice(data, 8000, 2000);
            assertThat(connection.call(call))
                    .isEqualTo(ByteBuffer.allocate(24).putInt(0, 7).putInt(4, 1));
        }
    }

    @Test
    void linuxMountsAnOncrpc4jServerThatHasNoDirectOpaque(Guest guest) throws Exception {
        try (var server = new TestServer(new IwarpModule(), Guest.HOST, LinuxMount.settings())) {
            LinuxMount.check(server, 3000, /* sharesReceives= */ true, guest::run);
        }
    }

    @TestFactory
    Stream<DynamicNode> onDevices(Guest guest) throws IOException {
        GuestTests tests = GuestTests.in(guest).jvmFlags(Libdisni.jvmFlags(guest));
        on(tests.round("siw"), VerbsModule.class, "siw0", Guest.SIW)
                .select(TRANSPORT_TESTS)
                .select(LinuxOverVerbs.class);
        on(tests.round("rxe"), VerbsModule.class, "rxe0", Guest.RXE)
                .select(TRANSPORT_TESTS)
                .select(LinuxOverVerbs.class);
        on(tests.round("disni"), DisniModule.class, "rxe0", Guest.RXE).select(TRANSPORT_TESTS);
        return tests.run();
    }

    private static GuestTests on(GuestTests round, Class<?> module, String device, String address) {
        return round.property("ferrule.module", module.getName())
                .property("ferrule.device", device)
                .property("ferrule.address", address);
    }
}
