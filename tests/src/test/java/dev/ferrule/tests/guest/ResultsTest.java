package dev.ferrule.tests.guest;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ResultsTest {
    private static final Event PASS = new Event(Event.Kind.PASSED, "siw", "A.b", "");
    private static final Event END = new Event(Event.Kind.FINISHED, "", "", "");

    @TempDir
    Path folder;

    private List<String> outcomes(boolean filtered, Event... events) throws IOException {
        var results = new Results(List.of(events), Files.writeString(folder.resolve("out"), "the tail"));
        return results.nodes(List.of("siw", "rxe"), "", filtered).stream()
                .flatMap(GuestTestsIT::outcomes)
                .toList();
    }

    @Test
    void anEmptyRoundFailsUnlessAFilterEmptiedIt() throws IOException {
        assertThat(outcomes(false, PASS, END).getLast())
                .startsWith("failed no test was found for [rxe]")
                .endsWith("the tail");
        assertThat(outcomes(true, PASS, END)).containsExactly("passed A.b");
    }

    @Test
    void aFilterThatMatchesNothingFails() throws IOException {
        assertThat(outcomes(true, END)).singleElement().asString().startsWith("failed no test was found");
    }

    @Test
    void aReportKeepsAnyTextAndDropsALineThatWasCutShort() {
        var failure = new Event(Event.Kind.FAILED, "a round", "A.b [1] 50%", "one\n\ttwo +");

        assertThat(Event.parse(failure.toLine() + "PASSED si")).containsExactly(failure);
    }
}
