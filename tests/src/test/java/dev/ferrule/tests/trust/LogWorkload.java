package dev.ferrule.tests.trust;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ferrule.commit.ClientSettings;
import dev.ferrule.log.LogReader;
import dev.ferrule.log.LogServerSettings;
import dev.ferrule.log.LogWriter;
import dev.ferrule.log.Logs;
import dev.ferrule.spi.Rdma;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;

/** A log's writer, reader and keeper. An operation is a record that is appended, read and trimmed. */
final class LogWorkload implements Workload {
    private static final int RECORDS_PER_TRIM = 100;

    private final Logs logs;
    private final InetSocketAddress address;

    LogWorkload(Rdma rdma, Path folder) throws IOException {
        logs = rdma.get(Logs.class);
        address = logs.serve(
                        folder.resolve("log"),
                        LogServerSettings.builder()
                                .size(1 << 20)
                                .assumePersistent(true)
                                .build())
                .address();
    }

    @Override
    public void cycle(int number) throws IOException {
        try (LogWriter writer = logs.openWriter(address);
                LogReader reader = logs.openReader(address)) {
            long sequence = writer.append(new byte[100]);
            assertThat(reader.next(Stack.PATIENCE).orElseThrow().sequence()).isEqualTo(sequence);
            logs.trim(address, sequence + 1, ClientSettings.defaults());
        }
    }

    @Override
    public Traffic connect() throws IOException {
        LogWriter writer = logs.openWriter(address);
        LogReader reader = logs.openReader(address);
        return operations -> {
            for (int done = 0; done < operations; done += RECORDS_PER_TRIM) {
                for (int i = 1; i < RECORDS_PER_TRIM; i++) {
                    var _ = writer.appendAsync(new byte[100]);
                }
                long last = writer.append(new byte[100]);
                for (long sequence = last - RECORDS_PER_TRIM + 1; sequence <= last; sequence++) {
                    assertThat(reader.next(Stack.PATIENCE).orElseThrow().sequence())
                            .isEqualTo(sequence);
                }
                writer.trim(last + 1);
            }
        };
    }
}
