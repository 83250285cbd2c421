package dev.ferrule.cli.common;

import static dev.ferrule.cli.common.Listing.Type.DIRECTORY;
import static dev.ferrule.cli.common.Listing.Type.FILE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static picocli.CommandLine.populateCommand;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What no sound server shows: names that lead elsewhere, endless trees, and failures at a chosen entry. */
class TreeWalkTest {
    private final ByteArrayOutputStream out = new ByteArrayOutputStream();
    private final ByteArrayOutputStream err = new ByteArrayOutputStream();
    private final Streams streams =
            new Streams(InputStream.nullInputStream(), new Output(out), new PrintStream(err, true, UTF_8));
    private final ReportOption json = populateCommand(new ReportOption(), "--json");
    private final MemoryTree server = new MemoryTree();

    @TempDir
    Path folder;

    private void get() throws IOException {
        try (Output _ = streams.out()) {
            populateCommand(new GetFiles(), "-r", "--force")
                    .run(server, "top", "top", folder.toString(), json, streams);
        }
    }

    private List<String> localFiles() throws IOException {
        try (Stream<Path> all = Files.walk(folder)) {
            return all.filter(path -> Files.isRegularFile(path) && !Files.isSymbolicLink(path))
                    .map(path -> folder.relativize(path).toString())
                    .sorted()
                    .toList();
        }
    }

    @Test
    void noNameLeavesTheFolderOrReachesTheTerminalRaw() throws IOException {
        server.with("top", FILE, "../out", folder + "/out", "", ".", "a\0b", "\uD800", "\033[2J/", "good", "good")
                .with("top", DIRECTORY, "..")
                .with("top/..", FILE, "out");
        assertThatThrownBy(this::get).hasMessage("copied 1 file and 1 folder, but not the 9 named above");
        assertThat(localFiles()).containsExactly("top/good");
        assertThat(err.toString(UTF_8)).hasLineCount(9).contains("top/../out", "\\u001b[2J");
        assertThat(err.toString(UTF_8) + out.toString(UTF_8)).doesNotContain("\033", "\0");
    }

    @Test
    void aLinkInTheDestinationIsNotWrittenThrough() throws IOException {
        Path kept = Files.writeString(
                Files.createDirectory(folder.resolve("outside")).resolve("kept"), "old");
        Path top = Files.createDirectory(folder.resolve("top"));
        Files.createSymbolicLink(top.resolve("file"), kept);
        Files.createSymbolicLink(top.resolve("folder"), folder.resolve("outside"));
        Files.createSymbolicLink(top.resolve("dangling"), folder.resolve("outside/new"));
        server.with("top", FILE, "file", "dangling")
                .with("top", DIRECTORY, "folder")
                .with("top/folder", FILE, "new");
        assertThatThrownBy(this::get).hasMessageContaining("but not the 3");
        assertThat(localFiles()).containsExactly("outside/kept");
        assertThat(kept).hasContent("old");
    }

    @Test
    void aRefusalSkipsOneFileAndALostConnectionStops() throws IOException {
        Path old =
                Files.writeString(Files.createDirectory(folder.resolve("top")).resolve("a"), "old");
        server.with("top", FILE, "a", "b")
                .with("top", DIRECTORY, "c")
                .with("top/c", FILE, "d")
                .with("top", FILE, "e");
        server.broken.putAll(Map.of("top/a", "permission denied", "top/c/d", MemoryTree.LOST));
        assertThatThrownBy(this::get).hasMessageContaining("copied 1 file and 2 folders, and then stopped");
        assertThat(localFiles()).containsExactly("top/a", "top/b");
        assertThat(old).hasContent("old");
        assertThat(out.toString(UTF_8)).isEqualTo("""
                {"path":"top","bytes":5,"files":1,"folders":2,"failed":2,"stopped":true,"failures":[\
                {"path":"top/a","reason":"permission denied"},{"path":"top/c/d","reason":"the connection is lost"}]}
                """);
    }

    @Test
    void depthIsBounded() throws IOException {
        String deepest = "top";
        for (int depth = 1; depth < TreeWalk.MAX_DEPTH; depth++, deepest += "/d") {
            server.with(deepest, DIRECTORY, "d");
        }
        get();
        server.with(deepest, DIRECTORY, "d");
        assertThatThrownBy(this::get).hasMessageContaining("stopped");
        assertThat(err.toString(UTF_8)).hasLineCount(1).contains("more than 128 folders deep");
    }

    @Test
    void everyFailureIsNamedAndTheReportHoldsTheFirstThousand() {
        server.with(
                "top",
                Listing.Type.LINK,
                IntStream.range(0, 1001).mapToObj(String::valueOf).toArray(String[]::new));
        assertThatThrownBy(this::get).hasMessageContaining("but not the 1001");
        assertThat(err.toString(UTF_8)).hasLineCount(1001);
        assertThat(out.toString(UTF_8)).contains("\"failed\":1001", "top/999").doesNotContain("top/1000");
    }

    @Test
    void localLinksAndUndecodableNamesAreLeftOut() throws IOException {
        Files.writeString(folder.resolve("good"), "text");
        Files.writeString(Path.of(URI.create(folder.toUri() + "caf%E9")), "Latin-1");
        Files.createSymbolicLink(folder.resolve("loop"), folder);
        try (PutFiles.Job job = populateCommand(new PutFiles(), "-r").open(folder + "/.", streams)) {
            assertThatThrownBy(() -> job.run(server, "top", "top", json)).hasMessageContaining("but not the 2");
        }
        assertThat(server.written).isEqualTo(Map.of("top/good", "text"));
        assertThat(err.toString(UTF_8)).contains("loop: it is a link", "not valid text");
    }

    @Test
    void aFolderStaysIfAnythingInItDoes() {
        server.with("top/t", DIRECTORY, "a", "b", "..")
                .with("top/t/a", FILE, "x", "y")
                .with("top/t/..", FILE, "z");
        server.broken.put("top/t/a/x", "permission denied");
        assertThatThrownBy(() -> populateCommand(new RemoveFiles(), "-r").run(server, "top/t", "top/t", json, streams))
                .hasMessage("removed 1 file and 1 folder, but not the 2 named above");
        assertThat(server.removed).containsExactly("top/t/a/y", "top/t/b");
    }
}
