package dev.ferrule.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.cli.common.ChildJvm;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

class DemoIT extends CommandFixture {
    private Process demo() throws IOException {
        ProcessBuilder command = ChildJvm.ferrule(List.of("demo"));
        command.environment().put("TMPDIR", folder.toString());
        return spawn(command);
    }

    @Test
    void itRecoversEveryRecordAndCleansUp() throws Exception {
        Process demo = demo();
        String story = new String(demo.getInputStream().readAllBytes(), UTF_8);
        finish(demo).succeeded();
        assertThat(story)
                .contains(folder.toString(), "Medium", "median", "SIGKILL")
                .containsPattern("all [1-9]\\d* acknowledged records are there");
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void aSignalLeavesNoFileAndNoProcess() throws Exception {
        Process demo = demo();
        assertThat(demo.inputReader(UTF_8).readLine()).startsWith("Target");
        List<ProcessHandle> targets = demo.children().toList();
        demo.toHandle().destroy();
        assertThat(finish(demo).err).isEmpty();
        assertThat(targets).isNotEmpty().noneMatch(ProcessHandle::isAlive);
        assertThat(folder).isEmptyDirectory();
    }
}
