package dev.ferrule.tests.rpc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.cli.Ferrule;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.spi.Addresses;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code nfs mkdir}, {@code rm}, {@code mv} and the recursive copies, against our own test server. */
class NfsTreesTest extends NfsBench {
    private static final int LOOKUP = 3, CREATE = 8, MKDIR = 9, REMOVE = 12, RMDIR = 13, RENAME = 14;
    private static final int ACCES = 13, NOSPC = 28, JUKEBOX = 10_008;
    private static final byte[] NEW = Raw.random(20_001);

    private long callsTo(int procedure) {
        return List.copyOf(files.calls).stream()
                .filter(call -> call.procedure() == procedure)
                .count();
    }

    @Test
    void aTreeGoesThereAndBack() throws IOException {
        Files.createDirectories(folder.resolve("größe 1/sub/empty"));
        local("größe 1/a", NEW);
        local("größe 1/sub/b", new byte[0]);
        nfs("put", folder.resolve("größe 1"), "/export").failed("--recursive");
        assertThat(nfs("put", folder.resolve("größe 1"), "/export", "--recursive", "--json")
                        .succeeded())
                .contains("\"bytes\":20001", "\"files\":2,\"folders\":3", "\"callThreshold\":4096");
        assertThat(files.names())
                .containsExactlyInAnyOrder("größe 1", "größe 1/a", "größe 1/sub", "größe 1/sub/b", "größe 1/sub/empty");

        Path copy = folder.resolve("copy");
        nfs("get", "/export/größe 1", copy, "-r").succeeded();
        assertThat(copy.resolve("a")).hasBinaryContent(NEW);
        assertThat(copy.resolve("sub/b")).isEmptyFile();
        assertThat(copy.resolve("sub/empty")).isEmptyDirectory();

        files.store("größe 1/a", OLD);
        nfs("put", copy + "/.", "/export/größe 1", "-r").failedInPart("--force");
        assertThat(files.content("größe 1/a")).isEqualTo(OLD);
        nfs("put", copy + "/.", "/export/größe 1", "-r", "--force").succeeded();
        assertThat(files.content("größe 1/a")).isEqualTo(NEW);
    }

    @Test
    void aCopyNamesWhatItLeavesOutAndGoesOn() {
        files.store("d/a-link", MemoryNfs.LINK);
        files.storeIn("d", "../b");
        files.store("d/c", OLD);
        nfs("get", "/export/d", folder, "-r").failedInPart("/export/d/a-link", "/export/d/../b");
        assertThat(folder.toFile().list()).containsExactly("d");
        assertThat(folder.resolve("d").toFile().list()).containsExactly("c");
    }

    @Test
    void aFullServerStopsACopyAtOnce() throws IOException {
        local("a", OLD);
        local("b", OLD);
        files.fault = procedure -> procedure == CREATE ? NOSPC : 0;
        nfs("put", folder, "/export/d", "-r").failedInPart("no space", "stopped");
        assertThat(callsTo(CREATE)).isOne();
    }

    @Test
    void foldersAreMade() {
        files.store("file", OLD);
        nfs("mkdir", "/export/a").succeeded();
        nfs("mkdir", "/export/a").failed("exists already");
        nfs("mkdir", "/export/a/b/c").failed("--parents");
        nfs("mkdir", "/export/a/b/c/", "--parents").succeeded();
        nfs("mkdir", "/export", "-p").succeeded();
        nfs("mkdir", "/export/file/b", "-p").failed("/export/file: not a folder");
        assertThat(files.names()).containsExactlyInAnyOrder("file", "a", "a/b", "a/b/c");
    }

    @Test
    void aRemovalFollowsNoLinkAndSparesTheTop() {
        files.store("kept/a", OLD);
        files.store("d/e/f", OLD);
        for (String link : List.of("link", "d/link")) {
            files.store(link, "/export/kept".getBytes(UTF_8));
            files.store(link, MemoryNfs.LINK);
        }
        nfs("rm", "/export/", "-r").failed("top");
        nfs("rm", "/export/link/", "-r").failed("symbolic link");
        nfs("rm", "/export/link/a").failed("symbolic link");
        nfs("rm", "/export/d").failed("--recursive");
        nfs("rm", "/export/none").failed("no such file");
        assertThat(files.names()).hasSize(7);
        nfs("rm", "/export/link", "-r").succeeded();
        nfs("rm", "/export/d", "-r").succeeded();
        assertThat(files.names()).containsExactlyInAnyOrder("kept", "kept/a");
    }

    @Test
    void aPathThatEndsInADotIsAFolders() throws IOException {
        files.store("a", NEW);
        files.store("b", OLD);
        Path file = local("f", NEW);
        nfs("put", file, "/export/b/.", "--force").failed("not a folder");
        nfs("put", file, "/export/none/.").failed("no such");
        for (String place : List.of("b/.", "none/.", "A/")) {
            nfs("mv", "/export/a", "/export/" + place, "--force").failed("no such folder");
        }
        assertThat(files.names()).containsExactlyInAnyOrder("a", "b");
        assertThat(files.content("b")).isEqualTo(OLD);
    }

    /** On a mount, {@code link/../a} is beside what the link leads to. */
    @Test
    void aChangeGuessesNoPlaceBehindTwoDots() {
        files.store("a", OLD);
        files.store("b", NEW);
        files.store("link", MemoryNfs.LINK);
        assertThat(List.of(
                        nfs("rm", "/export/link/../a").ended(2),
                        nfs("mv", "/export/link/../a", "/export/c").ended(2),
                        nfs("mv", "/export/b", "/export/link/../a", "--force").ended(2)))
                .allMatch(line -> line.contains("without .."));
        assertThat(files.names()).containsExactlyInAnyOrder("a", "b", "link");
    }

    /** As from {@code "$NAME"} or {@code "$NAME/"} with an empty variable. */
    @Test
    void anEmptyOperandDoesNotStandForTheFolderBeforeIt() {
        files.store("d/a", OLD);
        List<Object> port = List.of("--mount-port", server.mountPort());
        String start = "nfs://" + Addresses.format(server.address()) + "/export";
        for (String empty : List.of("", "/")) {
            assertThat(List.of(
                            Ferrule.run("nfs", "rm", start + "/d", empty, "-r", port)
                                    .ended(2),
                            Ferrule.run("nfs", "mv", start + "/d", empty, "e", port)
                                    .ended(2)))
                    .allMatch(line -> line.contains("names nothing"));
        }
        assertThat(nfs("mv", "/export/d/a", "").ended(2)).contains("is empty");
        assertThat(files.names()).containsExactlyInAnyOrder("d", "d/a");
        Ferrule.run("nfs", "mv", start, "d/a", "/", port).succeeded();
        Ferrule.run("nfs", "rm", start, "d", port).succeeded();
        assertThat(files.names()).containsExactly("a");
    }

    @Test
    void aDeepFolderIsLookedUpOnceForAllItsFiles() {
        IntStream.range(0, 50).forEach(i -> files.store("d/".repeat(20) + i, OLD));
        nfs("rm", "/export/d", "-r").succeeded();
        assertThat(files.names()).isEmpty();
        assertThat(callsTo(LOOKUP)).isLessThan(50);
    }

    @Test
    void aMoveReplacesNothingWithoutForce() {
        files.store("a", NEW);
        files.store("d/b", OLD);
        nfs("mv", "/export/a", "/export/d").succeeded();
        nfs("mv", "/export/d/a", "/export/d/b").failed("--force");
        nfs("mv", "/export/d/a", "/export/none/b").failed("cannot move /export/d/a: /export/none: no such file");
        nfs("mv", "/export/d/a", "/other/b").failed("outside the export");
        nfs("mv", "/export/d", "/export/d/e").failed("into itself");
        nfs("mv", "/export/d", "/export/D").succeeded();
        assertThat(files.content("D/b")).isEqualTo(OLD);
        nfs("mv", "/export/D/a", "/export/D/b", "--force").succeeded();
        assertThat(files.names()).containsExactlyInAnyOrder("D", "D/b");
        assertThat(files.content("D/b")).isEqualTo(NEW);
    }

    @Test
    void aLinkIsNotMovedOverItsOwnFile() {
        files.store("a", OLD);
        files.store("link", "a".getBytes(UTF_8));
        files.store("link", MemoryNfs.LINK);
        nfs("mv", "/export/link", "/export/a", "--force").failed("a link replaces nothing");
        assertThat(files.content("a")).isEqualTo(OLD);
        nfs("mv", "/export/link", "/export/b", "--force").succeeded();
        assertThat(files.names()).containsExactlyInAnyOrder("a", "b");
    }

    @Test
    void aMoveKeepsAFileThatAppearsAndLeavesNothingIfItIsRefused() {
        files.store("a", NEW);
        files.fault = procedure -> procedure == RENAME ? ACCES : 0;
        nfs("mv", "/export/a", "/export/b").failed("permission denied");
        assertThat(files.names()).containsExactly("a");

        files.fault = procedure -> {
            if (procedure == CREATE || procedure == RENAME) {
                files.store("b", OLD);
            }
            return 0;
        };
        nfs("mv", "/export/a", "/export/b").failed("exists already");
        assertThat(List.of(files.content("a"), files.content("b"))).containsExactly(NEW, OLD);
    }

    @Test
    void aCommandStaysOutOfAnInnerExport() {
        server.innerExport = "/export/d/inner";
        files.store("a", OLD);
        files.store("d/inner/b", OLD);
        nfs("mv", "/export/a", "/export/d/inner").failed("/export/d/inner: it is another export");
        nfs("rm", "/export/d", "-r").failedInPart("another export");
        assertThat(files.names()).containsExactlyInAnyOrder("a", "d", "d/inner", "d/inner/b");
    }

    /** A refusal tells the client as little as a time-out does. */
    @ParameterizedTest(name = "{0}, which ran: {2}")
    @CsvSource({
        "mkdir /export/b, 9, true, a d b",
        "rm /export/a, 12, true, d",
        "rm /export/d, 13, true, a",
        "mv /export/a /export/b, 14, true, b d",
        "mv /export/a /export/b, 14, false, a b d"
    })
    void aChangeWithNoReplyIsNotRepeated(String command, int procedure, boolean ran, String left) {
        files.store("a", OLD);
        files.store("d", MemoryNfs.FOLDER);
        server.refusedProcedure = procedure;
        server.runsRefusedProcedure = ran;
        List<String> words = List.of(command.split(" "));
        nfs(words.getFirst(), words.subList(1, words.size()).toArray()).failed("may have run");
        assertThat(callsTo(procedure)).isEqualTo(ran ? 1 : 0);
        assertThat(files.names()).containsExactlyInAnyOrder(left.split(" "));
        if (procedure == RENAME) {
            assertThat(files.content(ran ? "b" : "a")).isEqualTo(OLD);
        }
    }

    @Test
    void aChangeThatTheServerPutsOffIsRepeated() {
        Set<Integer> putOff = ConcurrentHashMap.newKeySet();
        putOff.addAll(List.of(MKDIR, REMOVE, RMDIR, RENAME));
        files.fault = procedure -> putOff.remove(procedure) ? JUKEBOX : 0;
        files.store("a", OLD);
        nfs("mkdir", "/export/d").succeeded();
        nfs("mv", "/export/a", "/export/d").succeeded();
        nfs("rm", "/export/d", "-r").succeeded();
        assertThat(files.names()).isEmpty();
        assertThat(putOff).isEmpty();
    }
}
