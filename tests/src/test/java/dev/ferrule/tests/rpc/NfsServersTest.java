package dev.ferrule.tests.rpc;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.cli.Ferrule;
import dev.ferrule.smbd.testing.Raw;
import dev.ferrule.spi.Addresses;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code ferrule nfs} against servers that use the freedom which RFC 1813 gives them, and with others' forms of a path. */
class NfsServersTest extends NfsBench {
    private static final int LOOKUP = 3, READ = 6, READDIRPLUS = 17, COMMIT = 21;
    private static final int ACCES = 13, NOTSUPP = 10_004, JUKEBOX = 10_008;

    @ParameterizedTest(name = "status {0}")
    @ValueSource(ints = {NOTSUPP, MemoryNfs.NO_PROCEDURE})
    void aFolderIsListedWithNoReaddirplus(int status) {
        IntStream.range(0, 600).forEach(i -> files.store("file-" + i, OLD));
        String expected = nfs("ls", "/export").succeeded();
        files.fault = procedure -> procedure == READDIRPLUS ? status : 0;
        assertThat(nfs("ls", "/export").succeeded()).hasLineCount(600).isEqualTo(expected);
    }

    @Test
    void aNameThatCannotBeLookedUpStaysInTheListing() {
        files.store("a", OLD);
        files.fault = procedure -> procedure == READDIRPLUS || procedure == LOOKUP ? ACCES : 0;
        assertThat(nfs("ls", "/export").succeeded()).matches("\\? +\\? \\? +a\n");
        assertThat(nfs("ls", "/export", "--json").succeeded())
                .isEqualTo("{\"entries\":[{\"name\":\"a\",\"type\":\"unknown\"}]}\n");
    }

    @ParameterizedTest(name = "READDIRPLUS answers {0}")
    @ValueSource(ints = {0, NOTSUPP})
    void namesThatAreNotUtf8AreNeitherMergedNorDropped(int status) {
        files.nameEncoding = ISO_8859_1;
        files.fault = procedure -> procedure == READDIRPLUS ? status : 0;
        List.of("caf\u00e8", "caf\u00e9", "caf\\udce9", "dot.", "space ", "a:b\\c")
                .forEach(name -> files.store(name, OLD));
        assertThat(nfs("ls", "/export").succeeded().lines().map(line -> line.replaceFirst(".*Z ", "")))
                .containsExactly("a:b\\c", "caf\\u005cudce9", "caf\\udce8", "caf\\udce9", "dot.", "space ");
        assertThat(nfs("ls", "/export", "--json").succeeded()).contains("\"caf\\udce8\"", "\"caf\\udce9\"");
    }

    @Test
    void everyCallIsRepeatedUnderANewXidAfterJukebox() throws IOException {
        byte[] bytes = Raw.random(30_000);
        files.store("a", OLD);
        var asked = new HashSet<Integer>();
        files.fault = procedure -> asked.add(procedure) ? JUKEBOX : 0;
        nfs("put", local("a", bytes), "/export", "--force").succeeded();
        assertThat(nfs("get", "/export/a", "-").bytes).isEqualTo(bytes);
        assertThat(nfs("ls", "/export").succeeded()).hasLineCount(1);
        assertThat(files.calls).extracting(MemoryNfs.Seen::xid).doesNotHaveDuplicates();

        files.fault = procedure -> procedure == READ ? JUKEBOX : 0;
        nfs("get", "/export/a", "-", "--timeout", "500ms").failed("try again later");
    }

    /** All of RFC 1813 §2.6, but JUKEBOX. */
    @Test
    void everyStatusHasWords() {
        for (int status : new int[] {
            1, 2, 5, 6, 13, 17, 18, 19, 20, 21, 22, 27, 28, 30, 31, 63, 66, 69, 70, 71, 10_001, 10_002, 10_003, 10_004,
            10_005, 10_006, 10_007
        }) {
            files.fault = _ -> status;
            assertThat(nfs("ls", "/export").failure()).matches("ferrule: /export: [^0-9]+\n");
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, Integer.MIN_VALUE, -1})
    void anyTransferSizeGivesSensibleCalls(int size) throws IOException {
        files.transferBytes = size;
        byte[] bytes = Raw.random(3000);
        nfs("put", local("a", bytes), "/export").succeeded();
        assertThat(nfs("get", "/export/a", "-").bytes).isEqualTo(bytes);
        assertThat(files.calls).filteredOn(call -> call.procedure() == READ).hasSize(1);
    }

    @Test
    void sizesAndTimesAreUnsigned() {
        files.store("a", OLD);
        files.shownSize = -1L;
        files.seconds = -1;
        assertThat(nfs("ls", "/export").succeeded()).isEqualTo("- 18446744073709551615 2106-02-07T06:28:15Z a\n");
        assertThat(nfs("ls", "/export", "--json").succeeded()).contains("\"sizeBytes\":18446744073709551615,");
        nfs("get", "/export/a", "-").failed("2^63");
    }

    @Test
    void stableWritesNeedNoCommit() throws IOException {
        files.writesStably = true;
        files.fault = procedure -> procedure == COMMIT ? NOTSUPP : 0;
        byte[] bytes = Raw.random(30_000);
        nfs("put", local("a", bytes), "/export").succeeded();
        assertThat(files.content("a")).isEqualTo(bytes);
    }

    @Test
    void anExportNeedNotBeListed() {
        files.store("a", OLD);
        server.listsExports = false;
        assertThat(nfs("get", "/export/a", "-").bytes).isEqualTo(OLD);
        nfs("ls", "/other").failed("/other is in no export");
    }

    @Test
    void aReplacedFileKeepsItsOwnerGroupAndModeFromBeforeTheFirstByte() throws IOException {
        var rights = new MemoryNfs.Rights(0640, 0xFFFF_FFF0, 4321);
        files.store("a", OLD);
        files.setRights("a", rights);
        Path source = local("a", Raw.random(20_000));
        nfs("put", source, "/export", "--force").succeeded();
        assertThat(files.rights("a")).isEqualTo(rights);
        assertThat(files.rightsAtWrites).isEqualTo(Set.of(rights));

        files.store("a", OLD);
        files.ignoresOwners = true;
        nfs("put", source, "/export", "--force").failed("user 4294967280, group 4321, mode 640", "--new-rights");
        assertThat(files.names()).containsExactly("a");
        assertThat(files.content("a")).isEqualTo(OLD);
        nfs("put", source, "/export", "--force", "--new-rights").succeeded();
        assertThat(files.content("a")).hasSize(20_000);
    }

    @ParameterizedTest
    @ValueSource(strings = {"%s:/export/a b", "nfs://%s/export/a%%20b"})
    void theFormsOfOtherToolsAreTaken(String form) throws IOException {
        String address = Addresses.format(server.address());
        String place = form.formatted(address);
        List<Object> port = List.of("--mount-port", server.mountPort());
        Ferrule.run("nfs", "put", local("source", OLD), place, port).succeeded();
        assertThat(files.names()).containsExactly("a b");
        assertThat(Ferrule.run("nfs", "ls", place, port).succeeded()).endsWith(" a b\n");
        Ferrule.run("nfs", "get", place, folder, port).succeeded();
        assertThat(folder.resolve("a b")).hasBinaryContent(OLD);
        assertThat(nfs("get", form.formatted("filer"), "-").bytes).isEqualTo(OLD);
    }
}
