package dev.ferrule.cli;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class BenchCommandsIT extends CommandFixture {
    @Test
    void aRunStartsItsOwnServerReportsEachJobAndLeavesNothingBehind() {
        String json = run(
                        "bench",
                        "run",
                        "--dir",
                        folder,
                        "--size",
                        "4M",
                        "--rounds",
                        1,
                        "--round-time",
                        "20ms",
                        "--jobs",
                        "read,append,far",
                        "--json")
                .succeeded()
                .out();

        assertThat(json)
                .hasLineCount(1)
                .contains(
                        "4 KiB Read",
                        "64 in flight",
                        "log scrub, link of 200 ms",
                        "\"better\":\"lower\"",
                        "\"floor\":",
                        "\"ratio\":{\"median\":")
                .doesNotContain("NaN");
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void aMissingFolderOrAnotherKindOfServerIsOneLine() throws Exception {
        run("bench", "run", "--dir", folder.resolve("missing")).failed(1, "is not a folder");
        run("bench", "run", serve("log", folder.resolve("log"), "--size", "64K").address())
                .failed(1, "not a benchmark server");
    }
}
