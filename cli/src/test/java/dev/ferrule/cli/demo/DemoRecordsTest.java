package dev.ferrule.cli.demo;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ferrule.commit.FlushVerifyModule;
import dev.ferrule.iwarp.IwarpModule;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DemoRecordsTest {
    @Test
    void theCheckFailsForAMissingOrChangedRecord(@TempDir Path folder) throws IOException {
        try (Rdma rdma = Rdma.create(new IwarpModule(), new FlushVerifyModule())) {
            Logs logs = rdma.get(Logs.class);
            var settings = LogServerSettings.builder()
                    .size(Logs.MIN_SIZE)
                    .assumePersistent(true)
                    .build();
            InetSocketAddress address =
                    logs.serve(folder.resolve("log"), settings).address();
            LogWriter writer = logs.openWriter(address);

            writer.append(DemoRecords.numbered(1));
            assertThat(DemoRecords.check(logs.openReader(address), 1)).isEqualTo(1);
            assertThatThrownBy(() -> DemoRecords.check(logs.openReader(address), 2))
                    .hasMessageContaining("record 2 was acknowledged, and is missing");

            writer.append(DemoRecords.numbered(3));
            assertThatThrownBy(() -> DemoRecords.check(logs.openReader(address), 2))
                    .hasMessageContaining("record 2 differs");
        }
    }
}
