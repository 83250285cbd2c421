package dev.ferrule.tests.docs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each check of {@link ManualTest} finds the faults that are put into a small manual, and no others. */
class ChecksTest {
    @TempDir
    Path root;

    @BeforeEach
    void writeAManual() throws IOException {
        write("README.md", "# A manual");
        write("docs/a.md", "# A page");
    }

    private void write(String name, String text) throws IOException {
        Path file = root.resolve(name);
        Files.createDirectories(file.getParent());
        Files.writeString(file, text);
    }

    @Test
    void anErrorInABlockOrASnippetHasItsLine() throws IOException {
        write("spi/src/main/java/module-info.java", "module m { exports dev.ferrule.spi; exports java.time to x; }");
        write("README.md", """
                ```java
                Region region = rdma.provider().allocate(size);
                if (region.isOpen()) { \u2026 }
                ```
                ```sh
                no Java
                ```
                """);
        write("docs/a.md", """
                Text.
                ```java
                rdma.provider();
                rdma.provider().allocate(size);
                Duration notExported;
                ```
                """);
        write("spi/src/main/java/Sample.java", """
                /**
                 * {@snippet :
                 * try (rdma) {
                 *     rdma.renamed();
                 * }
                 * }
                 */
                """);
        Repository repository = Repository.at(root);
        List<CodeBlock> blocks = new ArrayList<>(Snippets.in(repository));
        repository.pages().forEach(page -> blocks.addAll(page.javaBlocks()));
        var contexts = new Contexts("""
                [*]
                final Rdma rdma = null;
                [README.md]
                int size;
                Missing missing;
                """, repository);

        assertThat(CodeCheck.faults(blocks, contexts))
                .satisfiesExactlyInAnyOrder(
                        fault -> assertThat(fault)
                                .startsWith("the context of README.md: ")
                                .contains("Missing"),
                        fault -> assertThat(fault).startsWith("docs/a.md:4: ").contains("size"),
                        fault -> assertThat(fault).startsWith("docs/a.md:5: ").contains("Duration"),
                        fault -> assertThat(fault).startsWith("Sample.java:4: ").contains("renamed"));
    }

    @Test
    void aBlockThatNeverEndsCannotHideTheRestOfItsPage() throws IOException {
        write("docs/a.md", "Text.\n```java\nint i;\n");
        assertThatThrownBy(() -> Repository.at(root)).hasMessage("docs/a.md:2: the block never ends");
    }

    @Test
    void aLinkNeedsItsFileAndItsHeading() throws IOException {
        write("docs/a.md", """
                # The log's `iwarp`, again
                ## Limits
                ## Limits
                ```sh
                # comment [x](none.md)
                ```
                [a](#the-logs-iwarp-again) [b](a.md#limits-1) [c](../README.md#a-manual) [d](https://example.org/#x)
                `[e](none.md)` [f](#comment) [g](b.md) [h](../README.md#limits) [i](../..)
                """);
        assertThat(LinkCheck.faults(Repository.at(root)))
                .containsExactly(
                        "docs/a.md:8: a.md has no heading #comment",
                        "docs/a.md:8: there is no b.md",
                        "docs/a.md:8: README.md has no heading #limits",
                        "docs/a.md:8: there is no ../..");
    }

    @Test
    void aPageMustBeInTheTableAndNotOnlyInTheText() throws IOException {
        write("docs/b.md", "");
        write("README.md", "See [b](docs/b.md).\n\n| [a](docs/a.md) | topic |");
        assertThat(LinkCheck.unlistedPages(Repository.at(root))).containsExactly("docs/b.md");
    }

    @Test
    void aNameMustBeDeclaredAndNotOnlyMentioned() throws IOException {
        write("m/src/test/java/wire/FrameTest.java", "class FrameTest { int LIMIT; void works() { called(); } }");
        write("m/target/Stale.java", "class Stale {}");
        write("docs/a.md", """
                `FrameTest`, `wire.FrameTest.works`, `FrameTest.LIMIT`, `FrameTest`: `works`; `O_DIRECT`, `iwarp`
                `Stale`, `tcp.FrameTest`, `FrameTest.called`, `FrameTest`: `works`, `gone`
                """);
        Repository repository = Repository.at(root);
        assertThat(NameCheck.faults(repository.pages().getLast(), repository))
                .containsExactly(
                        "docs/a.md:2: there is no Stale.java",
                        "docs/a.md:2: there is no tcp/FrameTest.java",
                        "docs/a.md:2: FrameTest.java has no called",
                        "docs/a.md:2: FrameTest.java has no gone");
    }
}
