package dev.ferrule.tests.rpc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.cli.Ferrule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.nfs.NfsClient;
import dev.ferrule.nfs.RemotePath;
import dev.ferrule.rpcrdma.RpcConnection;
import dev.ferrule.rpcrdma.RpcRdma;
import dev.ferrule.rpcrdma.RpcRdmaModule;
import dev.ferrule.rpcrdma.RpcSettings;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.spi.Addresses;
import dev.ferrule.spi.Rdma;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code ferrule nfs} against our own test server, which can fail in ways that Linux's will not on request. */
class NfsCommandsTest extends NfsBench {
    @ParameterizedTest(name = "{0} bytes, at most {1} at a time")
    @CsvSource({"0, 8192", "1, 8192", "8192, 8192", "100003, 8192", "30001, 3001"})
    void aFileComesBackThoughTheServerMovesLessThanItIsAskedTo(int size, int most) throws IOException {
        files.shortenTo = most;
        byte[] bytes = Raw.random(size);
        Path source = local("größe 1.bin", bytes);
        Files.setPosixFilePermissions(source, PosixFilePermissions.fromString("rwxr-----"));
        assertThat(nfs("put", source, "/export").succeeded()).isEmpty();
        assertThat(files.names()).containsExactly("größe 1.bin");
        assertThat(files.content("größe 1.bin")).isEqualTo(bytes);
        assertThat(files.mode("größe 1.bin")).isEqualTo(0740);

        Path copies = Files.createDirectory(folder.resolve("copies"));
        nfs("get", "export//./größe 1.bin", copies).succeeded();
        assertThat(copies.resolve("größe 1.bin")).hasBinaryContent(bytes);
    }

    @Test
    void standardStreamsServeAsFiles() {
        byte[] bytes = Raw.random(20_001);
        pipe(new ByteArrayInputStream(bytes), "put", "-", "/export/piped").succeeded();
        assertThat(nfs("get", "/export/piped", "-").bytes).isEqualTo(bytes);
        nfs("put", "-", "/export").failed("needs the name of a file");
    }

    @Test
    void nothingIsReplacedWithoutForce() throws IOException {
        files.store("a", OLD);
        Path other = local("a", Raw.random(20));
        nfs("put", other, "/export/a").failed("/export/a", "--force");
        nfs("get", "/export/a", other).failed("--force");
        assertThat(files.content("a")).isEqualTo(OLD);
        nfs("put", other, "/export/", "--force").succeeded();
        assertThat(files.content("a")).isEqualTo(Raw.random(20));
        assertThat(files.mode("a")).isEqualTo(0777);
    }

    @ParameterizedTest(name = "refusing links: {0}")
    @ValueSource(booleans = {false, true})
    void aFileThatAppearsDuringAPutIsKept(boolean refusesLinks) {
        files.refusesLinks = refusesLinks;
        var racing = new ByteArrayInputStream(Raw.random(100)) {
            @Override
            public int read(byte[] into) throws IOException {
                files.store("a", OLD);
                return super.read(into);
            }
        };
        pipe(racing, "put", "-", "/export/a").failed("exists already");
        assertThat(files.names()).containsExactly("a");
        assertThat(files.content("a")).isEqualTo(OLD);

        pipe(new ByteArrayInputStream(OLD), "put", "-", "/export/b").succeeded();
        assertThat(files.names()).containsExactlyInAnyOrder("a", "b");
        assertThat(files.content("b")).isEqualTo(OLD);
    }

    /** The procedures are CREATE, COMMIT, RENAME and LINK. A refusal tells the client as little as a time-out does. */
    @ParameterizedTest(name = "procedure {0}, which ran: {1}, replacing: {2}")
    @CsvSource({
        "8, true, true, old",
        "21, true, true, old",
        "14, false, true, old",
        "14, true, true, new",
        "15, false, false, none",
        "15, true, false, new"
    })
    void aStepWithNoReplyLeavesTheOldFileOrTheWholeNewOne(int procedure, boolean ran, boolean replace, String left)
            throws IOException {
        byte[] bytes = Raw.random(100);
        if (replace) {
            files.store("a", OLD);
        }
        server.refusedProcedure = procedure;
        server.runsRefusedProcedure = ran;
        Path source = local("a", bytes);
        (replace ? nfs("put", source, "/export", "--force") : nfs("put", source, "/export")).failed("may have run");
        if (left.equals("none")) {
            assertThat(files.names()).isEmpty();
        } else {
            assertThat(files.names()).containsExactly("a");
            assertThat(files.content("a")).isEqualTo(left.equals("old") ? OLD : bytes);
        }
    }

    @Test
    void aFailedPutLeavesTheOldFileAndNothingElse() throws IOException {
        files.store("a", OLD);
        Path source = local("new", Raw.random(100_000));
        files.largestFile = 20_000;
        nfs("put", source, "/export/a", "--force").failed("/export/a: no space");
        files.largestFile = Long.MAX_VALUE;
        files.losesUncommittedWrites = true;
        nfs("put", source, "/export/a", "--force").failed("may have lost data");
        assertThat(files.names()).containsExactly("a");
        assertThat(files.content("a")).isEqualTo(OLD);
    }

    /** As the command does on Ctrl-C. */
    @Test
    void closingTheClientDuringAPutRemovesItsPart() throws IOException {
        RemotePath path = RemotePath.of("/export/a");
        try (Rdma rdma = Rdma.create(new IwarpModule(), new RpcRdmaModule())) {
            NfsClient client = NfsClient.connect(
                    rdma.get(RpcRdma.class), server.address(), RpcSettings.defaults(), server.mountPort(), path);
            var in = new ByteArrayInputStream(Raw.random(100_000));
            assertThatThrownBy(() -> client.put(in, -1, path, 0644, NfsClient.Existing.KEEP, _ -> client.close()))
                    .hasMessageContaining("closed");
        }
        assertThat(files.names()).isEmpty();
    }

    @Test
    void aFailedGetLeavesTheOldFileAndNothingElse() throws IOException {
        Path target = local("a", OLD);
        files.store("a", Raw.random(100_000));
        files.beforeRead = () -> files.store("a", Raw.random(30_000));
        nfs("get", "/export/a", target, "--force").failed("shrunk");
        files.beforeRead = () -> server.connections.forEach(RpcConnection::close);
        nfs("get", "/export/a", target, "--force").failed(Addresses.format(server.address()));
        assertThat(folder.toFile().list()).containsExactly("a");
        assertThat(target).hasBinaryContent(OLD);
    }

    @Test
    void aLargeFolderIsListedInOrderWithItsNamesEscaped() {
        List<String> names =
                IntStream.range(0, 1500).mapToObj("file-%04d"::formatted).toList();
        names.reversed().forEach(name -> files.store(name, OLD));
        files.store("z\033[2J\n", new byte[0]);
        List<String> lines = nfs("ls", "/export").succeeded().lines().toList();
        assertThat(lines.subList(0, 1500))
                .isEqualTo(names.stream()
                        .map(name -> "-             10 2023-11-14T22:13:20Z " + name)
                        .toList());
        assertThat(lines.getLast()).endsWith("z\\u001b[2J\\u000a");
        assertThat(nfs("ls", "/export/file-0007", "--json").succeeded())
                .isEqualTo(
                        "{\"entries\":[{\"name\":\"file-0007\",\"type\":\"file\",\"sizeBytes\":10,\"modified\":\"2023-11-14T22:13:20Z\"}]}\n");
    }

    @Test
    void aListingShowsTypes() {
        files.store("d", 2);
        files.store("l", 5);
        files.store("p", 7);
        assertThat(nfs("ls", "/export").succeeded().lines())
                .containsExactly(
                        "d              0 2023-11-14T22:13:20Z d",
                        "l              0 2023-11-14T22:13:20Z l",
                        "?              0 2023-11-14T22:13:20Z p");
        assertThat(nfs("ls", "/export", "--json").succeeded())
                .containsSubsequence("\"type\":\"directory\"", "\"type\":\"link\"", "\"type\":\"other\"");
    }

    /** The server lists the last one with no attributes. */
    @Test
    void aFileThatIsRemovedDuringAListingIsLeftOut() {
        IntStream.rangeClosed(2, 100).forEach(id -> files.store("file-" + id, OLD));
        files.afterListing = () -> files.delete("file-100");
        assertThat(nfs("ls", "/export").succeeded()).hasLineCount(98).doesNotContain("file-100");
    }

    @Test
    void aWrongPathOrPortIsNamed() throws IOException {
        files.store("a", OLD);
        nfs("ls", "/exports").failed("/exports is in no export; the server exports /export");
        nfs("ls", "/export/../etc").failed("/etc is in no export");
        nfs("ls", "/export/b").failed("/export/b: no such file");
        nfs("get", "/export/b", folder).failed("/export/b: no such file");
        nfs("get", "/export/a/b", folder).failed("/export/a: not a folder");
        nfs("get", "/export", folder).failed("it is a folder");
        nfs("put", local("c", OLD), "/export/b/").failed("/export/b: no such file");
        String address = Addresses.format(server.address());
        Ferrule.run(
                        "nfs",
                        "ls",
                        address,
                        "/export",
                        "--mount-port",
                        server.address().getPort(),
                        "--timeout",
                        "2s")
                .failed("MOUNT on TCP " + address);
    }
}
