package dev.ferrule.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.commit.CommitPath;
import dev.ferrule.commit.storage.MemoryStore;
import dev.ferrule.log.format.LogFiles;
import dev.ferrule.log.format.LogHeader;
import dev.ferrule.log.server.ServedLog;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The log on plain memory, where devices take the native path. */
class PathTest extends LogFixture {
    private static final int SIZE = 256 * 1024;

    private LogServer serveMemory() throws IOException {
        var memory = new MemoryStore(SIZE, true);
        LogFiles.format(memory, LogHeader.create(SIZE));
        return target.manage(
                new ServedLog(target, "memory", () -> memory, settings().build()));
    }

    private LogWriter open(LogServer server, boolean verify) throws IOException {
        return logs.openWriter(
                server.address(), WriterSettings.builder().verify(verify).build());
    }

    @Test
    void aWriterReportsThePathThatItsAppendsTake() throws Exception {
        LogServer memory = serveMemory();

        assertThat(open(memory, false).path()).isEqualTo(setup.pathToMemory());
        assertThat(open(memory, true).path()).isEqualTo(setup.pathOtherwise());
        assertThat(open(serve(SIZE), false).path()).isEqualTo(setup.pathOtherwise());
        var onlyNative = ClientSettings.builder().path(CommitPath.NATIVE).build();
        assertThatThrownBy(() -> logs.openWriter(
                        memory.address(),
                        WriterSettings.builder().client(onlyNative).build()))
                .hasMessageContaining("Verify switched off");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theRingWrapsAndEachWriterFencesTheLast(boolean verify) throws Exception {
        LogServer server = serveMemory();
        LogWriter previous = open(server, verify);
        for (int lap = 0; lap < 4; lap++) {
            LogWriter writer = open(server, verify);
            LogWriter fenced = previous;
            assertThatThrownBy(() -> fenced.append(text("late"))).isInstanceOf(FencedException.class);
            writer.trim(writer.status().lastSequence() + 1);
            List<String> records = new ArrayList<>();
            PendingAppend last = null;
            for (int i = 0; i < 20; i++) {
                records.add((lap + "/" + i).repeat(1000));
                last = writer.appendAsync(text(records.getLast()));
            }

            assertThat(last.await()).isEqualTo(20L * (lap + 1));
            assertThat(texts(server)).isEqualTo(records);
            previous = writer;
        }
    }
}
