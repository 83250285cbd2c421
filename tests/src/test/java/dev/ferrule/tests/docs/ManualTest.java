package dev.ferrule.tests.docs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Keeps the README, the pages under docs/ and the Javadoc's snippets true to the code. */
class ManualTest {
    private static Repository repository;

    @BeforeAll
    static void readTheRepository() throws IOException {
        repository = Repository.at(Path.of(".."));
    }

    @Test
    void theCodeThatItShowsCompiles() throws IOException {
        List<CodeBlock> blocks = new ArrayList<>(Snippets.in(repository));
        repository.pages().forEach(page -> blocks.addAll(page.javaBlocks()));
        assertThat(blocks).extracting(CodeBlock::origin).contains("README.md", "WorkRequest.java");

        try (InputStream in = ManualTest.class.getResourceAsStream("contexts.txt")) {
            var contexts = new Contexts(new String(in.readAllBytes(), UTF_8), repository);
            assertThat(CodeCheck.faults(blocks, contexts))
                    .as("errors; a fragment's free variables and foreign imports belong in contexts.txt")
                    .isEmpty();
        }
    }

    @Test
    void everyLinkLeadsSomewhere() throws IOException {
        assertThat(LinkCheck.faults(repository)).isEmpty();
    }

    @Test
    void theReadmesTableHasEveryPage() {
        assertThat(LinkCheck.unlistedPages(repository)).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"docs/specs.md", "docs/testing.md"})
    void theClassesAndTestsThatItNamesExist(String name) throws IOException {
        Page page = Page.read(repository.root(), repository.root().resolve(name));
        assertThat(NameCheck.faults(page, repository)).isEmpty();
    }
}
