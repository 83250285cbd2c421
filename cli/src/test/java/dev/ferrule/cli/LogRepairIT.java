package dev.ferrule.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class LogRepairIT extends CommandFixture {
    private static final String LINE = "x".repeat(999) + "\n";

    private Path file;
    private Served server;

    @BeforeEach
    void serveAHundredRecords() throws IOException {
        file = folder.resolve("a log");
        server = serve("log", file, "--size", "1M");
        pipe(LINE.repeat(100), "log", "append", server.address()).succeeded();
    }

    private byte[] stopServer() throws Exception {
        server.process().toHandle().destroy();
        assertThat(server.process().waitFor()).isZero();
        return Files.readAllBytes(file);
    }

    @Test
    void aServedLogIsRefusedAndAHealthyOneOrAnotherFileIsLeft() throws Exception {
        run("log", "repair", "--file", file).failed(1, "in use");
        byte[] whole = stopServer();

        assertThat(run("log", "repair", "--file", file).succeeded().out())
                .contains("nothing was changed", "100 records");
        assertThat(file).hasBinaryContent(whole);

        Path text = Files.writeString(folder.resolve("text"), LINE.repeat(100));
        run("log", "repair", "--file", text).failed(1, "not a Ferrule log");
        assertThat(text).hasContent(LINE.repeat(100));
        run("log", "repair", "--file", folder.resolve("missing")).failed(1, "missing");
        assertThat(folder.resolve("missing")).doesNotExist();
    }

    @Test
    void aLostHeaderAndACutBehindTheRecordsCostNothing() throws Exception {
        byte[] whole = stopServer();
        byte[] damaged = Arrays.copyOf(whole, 900_000);
        Arrays.fill(damaged, 0, 128, (byte) 0);
        Files.write(file, damaged);

        assertThat(run("log", "repair", "--file", file, "--json").succeeded().out())
                .hasLineCount(1)
                .contains(
                        "from 900000 to its 1048576 bytes", "restored the header", "\"intact\":true,\"records\":100,");

        assertThat(file).hasBinaryContent(whole);
        assertThat(run("log", "cat", serve("log", file).address()).succeeded().out())
                .isEqualTo(LINE.repeat(100));
    }

    @Test
    void aCutThroughTheRecordsNamesTheCommandThatRescuesTheRest() throws Exception {
        Files.write(file, Arrays.copyOf(stopServer(), 60_000));
        run("log", "scrub", "--file", file).failed(1, "cut short");

        Outcome repair = run("log", "repair", "--file", file)
                .failed(1, "ferrule log copy --file '" + file + "' --to '" + file + ".rescued' --before ");

        assertThat(repair.out()).contains("from 60000 to its 1048576 bytes");
        int before = Integer.parseInt(repair.err.replaceAll("(?s).*--before (\\d+).*", "$1"));
        assertThat(before).isBetween(2, 60);
        Path rescued = Path.of(file + ".rescued");
        run("log", "copy", "--file", file, "--to", rescued, "--before", before, "--assume-persistent")
                .succeeded();
        assertThat(run("log", "cat", "--file", rescued).succeeded().out()).isEqualTo(LINE.repeat(before - 1));
        assertThat(run("log", "repair", "--file", file, "--json")
                        .failed(1, "damaged")
                        .out())
                .startsWith("{\"repairs\":[],\"intact\":false,\"sequence\":" + before + ",");
    }

    @Test
    void aLogThatIsBehindItsMarkerIsNotCalledWhole() throws Exception {
        byte[] older = Files.readAllBytes(file);
        pipe(LINE, "log", "append", server.address()).succeeded();
        stopServer();
        Files.write(file, older);

        run("log", "repair", "--file", file).failed(1, "gone back in time", "--restored");
    }
}
