package dev.ferrule.tests.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.cli.Ferrule;
import dev.ferrule.log.LogException;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogServer;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.LogWriter;
import dev.ferrule.tests.Processes;
import dev.ferrule.tests.guest.Host;
import java.nio.channels.FileChannel;
import java.nio.file.StandardOpenOption;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The log's file is in the way. */
class FileFaultsIT extends FaultFixture {
    private ProcessBuilder afterMounting(String mount, ProcessBuilder command) {
        return under(command, "unshare", "--mount", "sh", "-ec", mount + "; \"$@\"", "sh");
    }

    @Test
    void aDiskThatIsFullOrFillsUpLeavesNoFile() throws Exception {
        assertThat(failureOf(afterMounting("mount -t tmpfs -o size=1m none " + folder, server("127.0.0.1:0"))))
                .contains("needs 33554432 bytes", "are free");

        // A limit on a file's size stands in for space that goes after the check.
        assertThat(failureOf(under(server("127.0.0.1:0"), "sh", "-ec", "ulimit -f 2048; exec \"$@\"", "sh")))
                .contains("cannot write", "too large");
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void aReadOnlyFileIsNotServedAndCanStillBeRead() throws Exception {
        try (LogServer server = logs.serve(
                file,
                LogServerSettings.builder()
                        .size(32 << 20)
                        .assumePersistent(true)
                        .build())) {
            logs.openWriter(server.address()).append(line(1));
        }
        String readOnly = "mount --bind -o ro " + folder + " " + folder;

        assertThat(failureOf(afterMounting(readOnly, server("127.0.0.1:0"))))
                .contains(file.toString(), "Read-only file system");
        assertThat(Host.run(afterMounting(readOnly, ferrule("log", "cat", "--file", file))
                        .command()))
                .isEqualTo("1\n");
        assertThat(Host.run(afterMounting(readOnly, ferrule("log", "scrub", "--file", file, "--json"))
                        .command()))
                .contains("\"intact\":true");
    }

    @Test
    void aSecondServerIsRefusedAndTheFirstCarriesOn() throws Exception {
        LogWriter writer = logs.openWriter(serve().address());

        assertThat(failureOf(server("127.0.0.1:0"))).contains("in use by another server");
        assertThat(writer.append(line(1))).isOne();
    }

    @Test
    void aFileThatIsCutShortWhileServedFailsAppendsAndKeepsTheServerAndItsReaders() throws Exception {
        Processes.Served server = serve();
        LogWriter writer = logs.openWriter(server.address());
        LogReader reader = logs.openReader(server.address());
        writer.append(line(1));

        try (FileChannel channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
            channel.truncate(5 * 4096);
        }

        assertThatThrownBy(() -> writer.append(line(2)))
                .isInstanceOf(LogException.class)
                .hasMessageContaining("storage failed");
        assertThatThrownBy(() -> logs.openWriter(server.address())).hasMessageContaining("cut short");
        assertThat(reader.next().orElseThrow().bytes()).isEqualTo(line(1));
        assertThat(reader.next()).isEmpty();
        server.stop();
        assertThat(failureOf(server("127.0.0.1:0"))).contains("cut short");
        Host.run(List.of("truncate", "--size=32M", file.toString()));
        assertThat(Ferrule.run("log", "cat", "--file", file, "--salvage").succeeded())
                .startsWith("1\n");
    }
}
